/* The address space of a core file: its mappings, the files behind them, and its memory. */
#include "core_space.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/table.h"
#include "hstack/base/text.h"
#include "hstack/elf/build_id.h"
#include "loaded_objects.h"

#include <fcntl.h>
#include <gelf.h>

enum { FIRST_PAGE = 4096 };

/* One mapped file. A mapping's inode is its index, plus 1. */
struct mapped_file {
    struct mapping first;
    struct memory_range page;      /* its ELF header and what follows, if that was dumped */
    uint64_t code_start, code_end; /* file offsets, by that header */
    const char *linked_path;       /* its name in the link map, or NULL */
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
    struct core_search search;
    VECTOR(struct mapped_file *) files;
    uint64_t in_program; /* an address */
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

/* How many of the file's first bytes the dynamic linker and the program leave alone. */
static size_t unchanging_size(int fd)
{
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    GElf_Ehdr file = {0};
    gelf_getehdr(elf, &file);
    uint64_t size = FIRST_PAGE, headers_end = file.e_phoff + (uint64_t)file.e_phnum * file.e_phentsize;
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(elf, i, &header); i++)
        /* Code is changed by text relocations and by breakpoints. */
        if (header.p_type == PT_LOAD && header.p_flags & (PF_W | PF_X))
            size = MIN(size, header.p_offset);
    elf_end(elf);
    return MIN(MAX(size, MAX(headers_end, sizeof(Elf32_Ehdr))), FIRST_PAGE);
}

static enum file_verdict compare_with_core(const struct wanted_file *wanted, int fd)
{
    const struct core_space *self = wanted->context;
    const struct mapped_file *file = file_of(self, wanted->mapping);
    uint8_t page[FIRST_PAGE] = {0};
    if (pread(fd, page, sizeof page, 0) < 0)
        return FILE_IS_OTHER;
    bool has_same_page = file->page.size && memcmp(page, file->page.bytes, FIRST_PAGE) == 0;
    if (!has_same_page && ((file->page.size && memcmp(page, file->page.bytes, unchanging_size(fd)) != 0) ||
                           !has_same_layout(self, file, fd)))
        return FILE_IS_OTHER;
    /* Matching headers are weak evidence, so then the ctime counts, which a rename changes too. */
    struct file_history history = file_history_of(fd);
    bool is_old = (has_same_page ? history.written : history.changed) <= self->search.files->saved_at;
    return is_old && !file->first.deleted ? FILE_IS_SAME : FILE_IS_UNSURE;
}

static struct mapped_file *program_file(const struct core_space *self)
{
    return file_of(self, maps_find(&self->space.maps, self->in_program));
}

static int descriptor_of(struct core_space *self, struct mapped_file *file)
{
    if (file->tried)
        return file->fd;
    file->tried = true;
    struct mapping mapping = file->first;
    struct wanted_file wanted = {&mapping, program_file(self) == file, compare_with_core, self};
    file->fd = core_search_open(&self->search, wanted, &file->first.path, &file->why_not);
    mapping.path = file->linked_path;
    if (file->fd < 0 && mapping.path)
        file->fd = core_search_open(&self->search, wanted, &file->first.path, &(const char *){NULL});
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
    struct memory_range page = core_file_elf_page(core, mapping->start);
    if (mapping->offset || !page.size)
        return file;
    file.page = page;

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
                                    const struct mapping *mapping, bool follows_same_path)
{
    struct mapped_file seen = describe_file(self->core, mapping);
    struct file_at_path *row = TABLE_ROW(latest, mapping->path);
    struct mapped_file *file = row->file;
    bool may_be_same = file && file->first.deleted == mapping->deleted;
    /* The data of a small file begins in its first page. That copy is dumped even where the first is not. */
    if (may_be_same && follows_same_path && !file->page.size && seen.page.size) {
        struct mapping first = file->first;
        first.build_id = seen.first.build_id;
        *file = seen;
        file->first = first;
    }
    if (may_be_same &&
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

static void empty_maps(struct core_space *self)
{
    VECTOR_FOR_EACH (file, &self->files) {
        guard_close(&(*file)->fd);
        free(*file);
    }
    VECTOR_FREE(&self->files);
    maps_free(&self->space.maps);
}

static void fill_maps(struct core_space *self, const mapping_list *files)
{
    const struct core_file *core = self->core;
    empty_maps(self);
    VECTOR(struct mapping) all = {0};
    VECTOR_FOR_EACH (segment, &core->segments)
        VECTOR_PUSH(&all, (struct mapping){.start = segment->start,
                                           .end = segment->start + segment->size,
                                           .path = text_intern(segment->start == core->vdso ? "[vdso]" : ""),
                                           .executable = segment->executable});

    path_table latest = {0};
    size_t first_listed = all.count;
    VECTOR_FOR_EACH (listed, files) {
        bool follows_same_path = listed > files->items && listed[-1].path == listed->path;
        uint64_t inode = file_for(self, &latest, listed, follows_same_path)->first.inode;
        VECTOR_PUSH(&all, *listed)->inode = inode;
    }
    for (size_t i = first_listed; i < all.count; i++) {
        struct mapping *mapping = &all.items[i];
        const struct mapped_file *file = self->files.items[mapping->inode - 1];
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

static void fill_maps_without_note(struct core_space *self)
{
    mapping_list mappings = {0};
    struct loaded_object program = loaded_program(&self->search, NULL, &mappings);
    if (mappings.count)
        self->in_program = mappings.items[0].start;
    else
        profile_note(
            self->search.files->profile,
            "the core does not list its files, and its program was not found; --exe says where that is");
    fill_maps(self, &mappings);
    loaded_objects libraries = loaded_libraries(self->core, &self->space, &program);
    VECTOR_FOR_EACH (library, &libraries)
        loaded_library_map(&self->search, library, &mappings);
    fill_maps(self, &mappings);
    VECTOR_FREE(&libraries);
    VECTOR_FREE(&mappings);
}

/* The dynamic linker may know a file by another path than the kernel does: that of a symbolic link. */
static void add_linked_paths(struct core_space *self)
{
    const struct mapped_file *listed = program_file(self);
    struct loaded_object program = loaded_program(&self->search, listed ? listed->first.path : NULL, NULL);
    loaded_objects libraries = loaded_libraries(self->core, &self->space, &program);
    VECTOR_FOR_EACH (library, &libraries) {
        struct mapped_file *file = file_of(self, maps_find(&self->space.maps, library->dynamic));
        if (file)
            file->linked_path = library->path;
    }
    VECTOR_FREE(&libraries);
}

/* A module's debug files are looked for beside its path, so that must be the absolute one that led to it. */
static void resolve_relative_paths(struct core_space *self)
{
    AUTO_FREE char *current = self->search.files->root->fd < 0 ? getcwd(NULL, 0) : xstrdup("");
    VECTOR_FOR_EACH (mapping, &self->space.maps.list) {
        struct mapped_file *file = file_of(self, mapping);
        if (!file || mapping->path[0] == '/' || !current)
            continue;
        descriptor_of(self, file);
        const char *path = file->first.path;
        AUTO_FREE char *absolute =
            text_format("%s/%s", current, path + (text_starts_with(path, "./") ? 2 : 0));
        mapping->path = path[0] == '/' ? path : text_intern(absolute);
    }
}

struct address_space *core_space_new(const struct core_file *core, struct saved_files *files,
                                     const char *folder)
{
    static const struct address_space_operations operations = {.read = read_memory,
                                                               .open_mapping = open_mapping};
    struct core_space *self =
        NEW(struct core_space, .core = core, .search = {core, files, folder}, .in_program = core->entry);
    self->space = (struct address_space){
        .operations = &operations, .root = files->root, .pid = core->pid, .inner_pid = core->pid};
    VECTOR_FOR_EACH (thread, &core->threads)
        if (thread->tid == core->pid)
            self->space.inner_pid = thread->inner_tid;
    if (core->files.count) {
        fill_maps(self, &core->files);
        add_linked_paths(self);
    } else {
        fill_maps_without_note(self);
    }
    resolve_relative_paths(self);

    /* So that a wrong --exe shows even if no stack reaches the program. */
    struct mapped_file *program = program_file(self);
    if (program && files->exe)
        descriptor_of(self, program);
    return &self->space;
}

void core_space_free(struct address_space *space)
{
    struct core_space *self = CONTAINER_OF(space, struct core_space, space);
    empty_maps(self);
    free(self);
}
