/* Works out a core's mappings from the auxiliary vector, the link map and each file's program headers. */
#include "loaded_objects.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/cursor.h"

#include <gelf.h>
#include <limits.h>

enum { MOST_LIBRARIES = 1 << 16, MOST_MAPPINGS = 1 << 20, MOST_DYNAMIC_ENTRIES = 1024, MOST_LOADS = 64 };

struct layout {
    GElf_Phdr loads[MOST_LOADS];
    size_t load_count;                /* 0 if it is not an ELF file */
    uint64_t entry, dynamic, headers; /* addresses before relocation, or 0 */
    bool is_fixed;
};

/* Ends `elf`, which may be NULL. */
static void read_layout(Elf *elf, struct layout *layout)
{
    *layout = (struct layout){0};
    GElf_Ehdr file;
    GElf_Phdr header;
    for (int i = 0; gelf_getehdr(elf, &file) && gelf_getphdr(elf, i, &header); i++) {
        layout->entry = file.e_entry;
        layout->is_fixed = file.e_type == ET_EXEC;
        if (header.p_type == PT_DYNAMIC)
            layout->dynamic = header.p_vaddr;
        if (header.p_type != PT_LOAD || !header.p_filesz || layout->load_count == MOST_LOADS)
            continue;
        layout->loads[layout->load_count++] = header;
        if (file.e_phoff - header.p_offset < header.p_filesz)
            layout->headers = header.p_vaddr + (file.e_phoff - header.p_offset);
    }
    elf_end(elf);
}

static bool read_dumped_layout(const struct core_file *core, uint64_t address, struct layout *layout)
{
    struct memory_range page = core_file_elf_page(core, address);
    AUTO_FREE char *copy = page.size ? xmemdup(page.bytes, page.size, page.size) : NULL;
    read_layout(copy ? elf_memory(copy, page.size) : NULL, layout);
    return layout->load_count;
}

static uint64_t page_start(const struct core_file *core, uint64_t address)
{
    return address & -core->page_size;
}

static void add_loads(const struct core_file *core, const struct loaded_object *object,
                      const struct layout *layout, mapping_list *mappings)
{
    for (const GElf_Phdr *load = layout->loads; load < layout->loads + layout->load_count; load++) {
        uint64_t address = object->bias + load->p_vaddr;
        uint64_t end = page_start(core, address + load->p_filesz + core->page_size - 1);
        struct mapping mapping = {page_start(core, address), .offset = page_start(core, load->p_offset),
                                  .path = object->path};
        /* mprotect splits a mapping, as for RELRO, and the core has a segment for each part. */
        while (mapping.start < end && mappings->count < MOST_MAPPINGS) {
            const struct core_segment *segment = core_file_segment(core, mapping.start);
            mapping.end = segment ? MIN(end, segment->start + segment->size) : end;
            VECTOR_PUSH(mappings, mapping);
            mapping.offset += mapping.end - mapping.start;
            mapping.start = mapping.end;
        }
    }
}

int core_search_open(const struct core_search *search, struct wanted_file wanted, const char **path,
                     const char **why_not)
{
    struct mapping mapping = *wanted.mapping;
    wanted.mapping = &mapping;
    int fd = saved_files_open(search->files, &wanted, why_not);
    if (fd < 0 && mapping.path[0] != '/' && search->folder) {
        AUTO_FREE char *beside = text_format("%s/%s", search->folder, mapping.path);
        mapping.path = text_intern(beside);
        fd = saved_files_open(search->files, &wanted, &(const char *){NULL});
    }
    if (fd >= 0)
        *path = mapping.path;
    return fd;
}

struct layout_check {
    const struct core_file *core;
    const struct loaded_object *library; /* NULL for the program */
};

/* Only the headers are wanted here. Whether the file gives names is decided once its mappings are known. */
static enum file_verdict check_layout(const struct wanted_file *wanted, int fd)
{
    const struct layout_check *check = wanted->context;
    const struct core_file *core = check->core;
    struct layout layout;
    read_layout(elf_begin(fd, ELF_C_READ, NULL), &layout);
    bool fits = check->library ? check->library->bias + layout.dynamic == check->library->dynamic
                : core->entry  ? core->entry - layout.entry == core->program_headers - layout.headers
                               : layout.is_fixed;
    return layout.load_count && fits ? FILE_IS_SAME : FILE_IS_OTHER;
}

static bool read_saved_layout(const struct core_search *search, const char *path,
                              const struct loaded_object *library, struct layout *layout)
{
    /* A copy, as this must not count as a use of --exe. */
    struct saved_files files = *search->files;
    struct core_search copy = {search->core, &files, search->folder};
    struct layout_check check = {search->core, library};
    struct wanted_file wanted = {&(struct mapping){.path = path}, !library, check_layout, &check};
    AUTO_CLOSE int fd = core_search_open(&copy, wanted, &path, &(const char *){NULL});
    read_layout(fd < 0 ? NULL : elf_begin(fd, ELF_C_READ, NULL), layout);
    return layout->load_count;
}

static const char *unlisted_program_path(const struct core_search *search)
{
    /* AT_EXECFN names the script, if the program is an interpreter. */
    if (search->files->exe)
        return text_intern(search->files->exe);
    struct memory_range range = core_file_range(search->core, search->core->program_path);
    const char *path = cursor_text(&(struct cursor){range.bytes, MIN(range.size, PATH_MAX)});
    return text_intern(*path ? path : *search->core->name ? search->core->name : "program");
}

struct loaded_object loaded_program(const struct core_search *search, const char *listed,
                                    mapping_list *mappings)
{
    const struct core_file *core = search->core;
    struct loaded_object program = {.path = listed ? listed : unlisted_program_path(search)};
    struct layout layout;
    if (!read_dumped_layout(core, page_start(core, core->program_headers), &layout) &&
        !read_saved_layout(search, program.path, NULL, &layout))
        return (struct loaded_object){0};
    program.bias = core->entry ? core->entry - layout.entry : 0;
    program.dynamic = layout.dynamic ? program.bias + layout.dynamic : 0;
    if (mappings)
        add_loads(core, &program, &layout, mappings);
    return program;
}

/* 0 if it cannot be read. */
static uint64_t read_word(const struct core_file *core, struct address_space *space, uint64_t base,
                          size_t index)
{
    uint64_t word = 0;
    size_t size = core->arch->word_size;
    return address_space_read(space, base + index * size, &word, size) ? word : 0;
}

static uint64_t find_r_debug(const struct core_file *core, struct address_space *space, uint64_t dynamic)
{
    for (size_t i = 0; i < MOST_DYNAMIC_ENTRIES; i++) {
        uint64_t tag = read_word(core, space, dynamic, 2 * i);
        if (tag == DT_DEBUG || tag == DT_NULL)
            return tag == DT_DEBUG ? read_word(core, space, dynamic, 2 * i + 1) : 0;
    }
    return 0;
}

/* The dynamic linker's own name lies in the program's text, which may not have been dumped. */
static const char *read_path(struct address_space *space, uint64_t address)
{
    char path[PATH_MAX];
    size_t length = 0;
    while (length < sizeof path && address_space_read(space, address + length, &path[length], 1) &&
           path[length])
        length++;
    return length ? text_intern_length(path, length) : NULL;
}

loaded_objects loaded_libraries(const struct core_file *core, struct address_space *space,
                                const struct loaded_object *program)
{
    /* The words of struct r_debug and struct link_map, in <link.h>. */
    enum { R_MAP = 1, L_ADDR = 0, L_NAME, L_LD, L_NEXT, L_PREV };
    loaded_objects libraries = {0};
    uint64_t r_debug = program->dynamic ? find_r_debug(core, space, program->dynamic) : 0;
    uint64_t link = r_debug ? read_word(core, space, r_debug, R_MAP) : 0;
    /* Checking each back link also rules out a cycle. */
    for (uint64_t previous = 0, count = 0;
         link && count < MOST_LIBRARIES && read_word(core, space, link, L_PREV) == previous; count++) {
        struct loaded_object library = {read_word(core, space, link, L_ADDR),
                                        read_word(core, space, link, L_LD),
                                        read_path(space, read_word(core, space, link, L_NAME))};
        const struct core_segment *segment = core_file_segment(core, library.dynamic);
        if (previous && library.path && !(segment && segment->start == core->vdso))
            VECTOR_PUSH(&libraries, library);
        previous = link;
        link = read_word(core, space, link, L_NEXT);
    }
    return libraries;
}

void loaded_library_map(const struct core_search *search, const struct loaded_object *library,
                        mapping_list *mappings)
{
    enum { MOST_NOTES = 8 };
    struct profile *profile = search->files->profile;
    struct layout layout;
    bool is_dumped = read_dumped_layout(search->core, library->bias, &layout) &&
                     library->bias + layout.dynamic == library->dynamic;
    if (is_dumped || read_saved_layout(search, library->path, library, &layout))
        add_loads(search->core, library, &layout, mappings);
    else if (profile->notes.count < MOST_NOTES)
        profile_note(profile, "%s is not there, or has changed; --sysroot says where the one that ran is",
                     library->path);
}
