/* The address space of a core file: its mappings, the files behind them, and its memory. */
#include "core_space.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/table.h"
#include "hstack/base/text.h"
#include "hstack/elf/build_id.h"

#include <fcntl.h>
#include <gelf.h>

enum { FIRST_PAGE = 4096 };

/* One mapped file. A mapping's inode is its index, plus 1. */
struct mapped_file {
    struct mapping first;
    struct memory_range page;      /* its ELF header and what follows, if that was dumped */
    uint64_t code_start, code_end; /* file offsets, by that header */
    bool tried;
    int fd;
    const char *why_not;
};

/* The latest file that was mapped from a path. */
struct file_at_path {
    const char *key;
    struct mapped_file *file;
};

typedef TABLE(struct file_at_path) path_table;

struct core_space {
    struct address_space space;
    const struct core_file *core;
    struct saved_files *finder;
    VECTOR(struct mapped_file *) files;
};

static struct mapped_file *file_of(const struct core_space *self, const struct mapping *mapping)
{
    return mapping && mapping->inode ? self->files.items[mapping->inode - 1] : NULL;
}

static bool maps_offset(const struct core_space *self, const struct mapped_file *file, uint64_t address,
                        uint64_t offset)
{
    const struct mapping *mapping = maps_find(&self->space.maps, address);
    return mapping && file_of(self, mapping) == file &&
           mapping->offset + (address - mapping->start) == offset;
}

/* Whether loading this ELF file would have given the mappings that the core lists. */
static bool has_same_layout(const struct core_space *self, const struct mapped_file *file, int fd)
{
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    uint64_t bias = 0, end = 0;
    bool same = true;
    GElf_Phdr load;
    for (int i = 0; same && gelf_getphdr(elf, i, &load); i++) {
        if (load.p_type != PT_LOAD || !load.p_filesz)
            continue;
        if (!end)
            bias = file->first.start - (load.p_vaddr - load.p_offset);
        end = bias + load.p_vaddr + load.p_filesz;
        same = maps_offset(self, file, bias + load.p_vaddr, load.p_offset) &&
               maps_offset(self, file, end - 1, load.p_offset + load.p_filesz - 1);
    }
    elf_end(elf);
    return same && end && maps_find(&self->space.maps, end - 1)->end - end < (uint64_t)getpagesize();
}

static enum file_verdict compare_with_core(const struct wanted_file *wanted, int fd)
{
    const struct core_space *self = wanted->context;
    const struct mapped_file *file = file_of(self, wanted->mapping);
    uint8_t page[FIRST_PAGE] = {0};
    if (pread(fd, page, sizeof page, 0) < 0)
        return FILE_IS_OTHER;
    if (file->page.size ? memcmp(page, file->page.bytes, file->page.size) != 0
                        : !has_same_layout(self, file, fd))
        return FILE_IS_OTHER;
    /* A matching layout is weak evidence, so then the ctime counts, which a rename changes too. */
    struct file_history history = file_history_of(fd);
    bool is_old = (file->page.size ? history.written : history.changed) <= self->finder->saved_at;
    return is_old && !file->first.deleted ? FILE_IS_SAME : FILE_IS_UNSURE;
}

static int descriptor_of(struct core_space *self, struct mapped_file *file)
{
    if (!file->tried) {
        bool is_program = file_of(self, maps_find(&self->space.maps, self->core->entry)) == file;
        struct wanted_file wanted = {&file->first, is_program, compare_with_core, self};
        file->fd = saved_files_open(self->finder, &wanted, &file->why_not);
        file->tried = true;
    }
    return file->fd;
}

static int open_mapping(struct address_space *space, const struct mapping *mapping, const char **why_not)
{
    struct core_space *self = CONTAINER_OF(space, struct core_space, space);
    struct mapped_file *file = file_of(self, mapping);
    if (!file)
        return -1;
    if (descriptor_of(self, file) >= 0)
        return fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
    *why_not = file->why_not;
    return -1;
}

static size_t read_piece(struct core_space *self, uint64_t address, uint8_t *buffer, size_t size)
{
    struct memory_range range = core_file_range(self->core, address);
    if (range.size) {
        memcpy(buffer, range.bytes, MIN(size, range.size));
        return MIN(size, range.size);
    }
    /* Bytes that the process could have changed are unknown. */
    const struct core_segment *segment = core_file_segment(self->core, address);
    if (segment && (segment->writable || address - segment->start < segment->dumped))
        return 0;
    const struct mapping *mapping = maps_find(&self->space.maps, address);
    struct mapped_file *file = file_of(self, mapping);
    if (!file || descriptor_of(self, file) < 0)
        return 0;
    ssize_t got = pread(file->fd, buffer, MIN(size, mapping->end - address),
                        (off_t)(mapping->offset + (address - mapping->start)));
    return (size_t)MAX(got, 0);
}

static size_t read_memory(struct address_space *space, uint64_t address, void *buffer, size_t size)
{
    struct core_space *self = CONTAINER_OF(space, struct core_space, space);
    size_t done = 0;
    for (size_t got = 1; done < size && got; done += got)
        got = read_piece(self, address + done, (uint8_t *)buffer + done, size - done);
    return done;
}

static struct mapped_file describe_file(const struct core_file *core, const struct mapping *mapping)
{
    struct mapped_file file = {.first = *mapping, .fd = -1, .code_end = UINT64_MAX};
    struct memory_range page = core_file_range(core, mapping->start);
    if (mapping->offset || page.size < FIRST_PAGE || memcmp(page.bytes, ELFMAG, SELFMAG) != 0)
        return file;
    file.page = (struct memory_range){page.start, FIRST_PAGE, page.bytes};

    AUTO_FREE char *copy = xmemdup(page.bytes, FIRST_PAGE, FIRST_PAGE);
    Elf *elf = elf_memory(copy, FIRST_PAGE);
    file.first.build_id = build_id_of_elf(elf);
    bool found = false;
    GElf_Phdr load;
    for (int i = 0; gelf_getphdr(elf, i, &load); i++)
        if (load.p_type == PT_LOAD && load.p_flags & PF_X) {
            file.code_start = found ? file.code_start : load.p_offset;
            file.code_end = load.p_offset + load.p_filesz;
            found = true;
        }
    elf_end(elf);
    return file;
}

/* A path can stand for several files, where a library was replaced and loaded again. */
static struct mapped_file *file_for(struct core_space *self, path_table *latest,
                                    const struct mapping *mapping)
{
    struct mapped_file seen = describe_file(self->core, mapping);
    struct file_at_path *row = TABLE_ROW(latest, mapping->path);
    struct mapped_file *file = row->file;
    if (file && file->first.deleted == mapping->deleted &&
        (!seen.page.size || (file->page.size && build_id_equal(&file->first.build_id, &seen.first.build_id))))
        return file;
    file = row->file = *VECTOR_PUSH(&self->files, xmemdup(&seen, sizeof seen, sizeof seen));
    file->first.inode = self->files.count;
    return file;
}

static int compare_mappings(const void *left, const void *right)
{
    const struct mapping *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->inode, b->inode);
}

static void fill_maps(struct core_space *self)
{
    const struct core_file *core = self->core;
    VECTOR(struct mapping) all = {0};
    VECTOR_FOR_EACH (segment, &core->segments)
        VECTOR_PUSH(&all, (struct mapping){.start = segment->start,
                                           .end = segment->start + segment->size,
                                           .path = text_intern(segment->start == core->vdso ? "[vdso]" : ""),
                                           .executable = segment->executable});

    path_table latest = {0};
    VECTOR_FOR_EACH (listed, &core->files) {
        const struct mapped_file *file = file_for(self, &latest, listed);
        struct mapping *mapping = VECTOR_PUSH(&all, *listed);
        mapping->inode = file->first.inode;
        mapping->build_id = file->first.build_id;
        /* gcore writes no segment, and so no permissions, for what it leaves out. */
        const struct core_segment *segment = core_file_segment(core, mapping->start);
        mapping->executable = segment
                                  ? segment->executable
                                  : mapping->offset < file->code_end &&
                                        mapping->offset + (mapping->end - mapping->start) > file->code_start;
    }
    TABLE_FREE(&latest);

    /* In this order each goes to the end of the list, and a file replaces the segment that holds it. */
    VECTOR_SORT(&all, compare_mappings);
    VECTOR_FOR_EACH (mapping, &all)
        maps_insert(&self->space.maps, mapping);
    VECTOR_FREE(&all);
}

struct address_space *core_space_new(const struct core_file *core, struct saved_files *files)
{
    static const struct address_space_operations operations = {.read = read_memory,
                                                               .open_mapping = open_mapping};
    struct core_space *self = NEW(struct core_space, .core = core, .finder = files);
    self->space = (struct address_space){
        .operations = &operations, .root = files->root, .pid = core->pid, .inner_pid = core->pid};
    VECTOR_FOR_EACH (thread, &core->threads)
        if (thread->tid == core->pid)
            self->space.inner_pid = thread->inner_tid;
    fill_maps(self);

    /* So that a wrong --exe shows even if no stack reaches the program. */
    struct mapped_file *program = file_of(self, maps_find(&self->space.maps, core->entry));
    if (program && files->exe)
        descriptor_of(self, program);
    return &self->space;
}

void core_space_free(struct address_space *space)
{
    struct core_space *self = CONTAINER_OF(space, struct core_space, space);
    VECTOR_FOR_EACH (file, &self->files) {
        guard_close(&(*file)->fd);
        free(*file);
    }
    VECTOR_FREE(&self->files);
    maps_free(&space->maps);
    free(self);
}
