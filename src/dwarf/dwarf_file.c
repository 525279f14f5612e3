/* Opens a file for libdw, and decompresses only as much of each section as is asked for. */
#include "hstack/dwarf/dwarf_file.h"

#include "hstack/base/background_thread.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/library.h"
#include "hstack/base/text.h"
#include "libdw_internals.h"

#include <libdeflate.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <zstd.h>

enum {
    /* Older headers lack ELFCOMPRESS_ZSTD and MADV_POPULATE_WRITE. */
    METHOD_ZSTD = 2,
    POPULATE_WRITE = 23,
    /* When the output buffer is full, libdeflate has written all but the last match or stored block. */
    UNFINISHED_TAIL = 1 << 16,
    HUGE_PAGE = 2 << 20,
    SMALLEST_SIZE_FOR_A_THREAD = 1 << 18,
};

static const char *const section_names[SECTION_COUNT] = {
    [SECTION_INFO] = "info",         [SECTION_LINE] = "line",
    [SECTION_LOCLISTS] = "loclists", [SECTION_LOC] = "loc",
    [SECTION_ARANGES] = "aranges",   [SECTION_FRAME] = "frame",
    [SECTION_ABBREV] = "abbrev",     [SECTION_STR] = "str",
    [SECTION_LINE_STR] = "line_str", [SECTION_STR_OFFSETS] = "str_offsets",
    [SECTION_ADDR] = "addr",         [SECTION_RANGES] = "ranges",
    [SECTION_RNGLISTS] = "rnglists", [SECTION_TYPES] = "types",
    [SECTION_CU_INDEX] = "cu_index",
};

static bool report_damage(struct dwarf_file *file)
{
    module_report(file->module, "its debug information is damaged");
    file->is_damaged = true;
    return false;
}

static struct debug_section *section_named(struct dwarf_file *file, const char *name)
{
    size_t length = strlen(name) - (text_ends_with(name, ".dwo") ? strlen(".dwo") : 0);
    for (size_t i = 0; i < SECTION_COUNT; i++)
        if (strlen(section_names[i]) == length && strncmp(name, section_names[i], length) == 0)
            return file->sections[i].data ? NULL : &file->sections[i];
    return NULL;
}

/* Pages cost nothing until they are written. Whole huge pages make the kernel align the mapping. */
static size_t buffer_size(size_t size)
{
    return roundup(size + 1, HUGE_PAGE);
}

/* Calls madvise on the pages that lie wholly within these bytes. */
static void advise(const void *bytes, size_t size, int advice)
{
    uintptr_t page = getpagesize(), start = roundup((uintptr_t)bytes, page),
              end = ((uintptr_t)bytes + size) & -page;
    if (start < end)
        madvise((void *)start, end - start, advice);
}

static void free_buffer(struct debug_section *section)
{
    if (section->has_own_buffer)
        munmap(section->data->d_buf, buffer_size(section->data->d_size));
}

static bool allocate_buffer(struct debug_section *section, size_t size)
{
    void *buffer = mmap(NULL, buffer_size(size), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (buffer == MAP_FAILED)
        return false;
    madvise(buffer, buffer_size(size), MADV_NOHUGEPAGE);
    free_buffer(section);
    section->has_own_buffer = true;
    libdw_set_section_bytes(section, buffer, size);
    section->loaded = 0;
    return true;
}

/* Each of these two gives the uncompressed size, or 0 if the section is not compressed. */
static uint64_t read_chdr(Elf *elf, Elf_Scn *scn, GElf_Shdr *header, struct debug_section *section)
{
    GElf_Chdr compression;
    if (!gelf_getchdr(scn, &compression))
        return 0;
    libdw_mark_uncompressed(scn, header);
    section->method = compression.ch_type;
    section->compressed_size = section->raw->d_size - gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
    return compression.ch_size;
}

/* A .zdebug section starts with "ZLIB", and its size in big-endian order. */
static uint64_t read_zdebug_header(struct debug_section *section)
{
    uint64_t size;
    if (section->raw->d_size < 4 + sizeof size || memcmp(section->raw->d_buf, "ZLIB", 4))
        return 0;
    memcpy(&size, (const char *)section->raw->d_buf + 4, sizeof size);
    section->method = ELFCOMPRESS_ZLIB;
    section->compressed_size = section->raw->d_size - 4 - sizeof size;
    return be64toh(size);
}

static bool prepare_section(Elf *elf, struct debug_section *section, Elf_Scn *scn, GElf_Shdr *header,
                            bool is_zdebug)
{
    Elf_Data *data = elf_getdata(scn, NULL), *raw = elf_rawdata(scn, NULL);
    if (!data || !raw || !raw->d_buf)
        return header->sh_size == 0;
    *section = (struct debug_section){.data = data, .raw = raw, .loaded = data->d_size};
    if (!is_zdebug && !(header->sh_flags & SHF_COMPRESSED))
        return true;
    uint64_t size = is_zdebug ? read_zdebug_header(section) : read_chdr(elf, scn, header, section);
    if (!size || elf_is_decompression_bomb(section->compressed_size, size))
        return false;
    section->compressed = (const uint8_t *)raw->d_buf + raw->d_size - section->compressed_size;
    return allocate_buffer(section, size);
}

static bool prepare_sections(struct dwarf_file *file)
{
    size_t names;
    if (elf_getshdrstrndx(file->elf, &names))
        return false;
    GElf_Shdr header;
    for (Elf_Scn *scn = NULL; (scn = elf_nextscn(file->elf, scn));) {
        const char *name = gelf_getshdr(scn, &header) ? elf_strptr(file->elf, names, header.sh_name) : NULL;
        if (!name || header.sh_type == SHT_NOBITS || header.sh_type == SHT_STRTAB)
            continue;
        bool is_zdebug = text_starts_with(name, ".zdebug_");
        bool is_dwarf = is_zdebug || text_starts_with(name, ".debug_");
        struct debug_section *section = is_dwarf ? section_named(file, strchr(name, '_') + 1) : NULL;
        if (section && !prepare_section(file->elf, section, scn, &header, is_zdebug))
            return report_damage(file);
        if (!section || section == &file->sections[SECTION_CU_INDEX])
            libdw_hide_section(scn, &header);
    }
    return true;
}

struct dwarf_file *dwarf_file_open(const struct image *image, struct module *module)
{
    if (image->fd < 0)
        return NULL;
    struct dwarf_file *file = NEW(struct dwarf_file, .module = module);
    file->elf = elf_begin_at(image->fd, image->offset, &file->view);
    libdw_disable_file_search(file->elf);
    if (file->elf && prepare_sections(file))
        file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    if (file->dwarf)
        return file;
    dwarf_file_close(file);
    return NULL;
}

static bool inflate_zstd(struct dwarf_file *file, struct debug_section *section)
{
    struct {
        LIBRARY_FUNCTION(ZSTD_decompress);
    } zstd;
    const struct library_symbol symbols[] = {LIBRARY_SYMBOL(zstd, ZSTD_decompress)};
    struct error *error = library_load("libzstd.so.1", "libzstd1", symbols, ARRAY_SIZE(symbols));
    if (error) {
        module_report(file->module, "%s", error->message);
        error_free(error);
        return false;
    }
    size_t size = section->loaded = section->data->d_size;
    return zstd.ZSTD_decompress(section->data->d_buf, size, section->compressed, section->compressed_size) ==
           size;
}

static bool inflate_zlib(struct debug_section *section, size_t wanted)
{
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    if (!inflater)
        return false;
    size_t size = section->data->d_size, limit = MIN(wanted + UNFINISHED_TAIL, size);
    /* Avoids a page fault for each page. */
    advise(section->data->d_buf, limit, MADV_HUGEPAGE);
    advise(section->data->d_buf, limit, POPULATE_WRITE);
    enum libdeflate_result result = libdeflate_zlib_decompress(
        inflater, section->compressed, section->compressed_size, section->data->d_buf, limit, NULL);
    libdeflate_free_decompressor(inflater);
    advise(section->compressed, section->compressed_size, MADV_DONTNEED);
    section->loaded = limit == size ? size : wanted;
    return result == (limit == size ? LIBDEFLATE_SUCCESS : LIBDEFLATE_INSUFFICIENT_SPACE);
}

struct preload {
    struct dwarf_file *file;
    double fraction;
    atomic_uint next_section;
    atomic_bool has_failed;
    pthread_t thread;
    bool has_thread;
};

/* Two threads take turns at the sections, of which the first is the largest. */
static void *preload_sections(void *context)
{
    struct preload *preload = context;
    for (unsigned index; (index = preload->next_section++) < SECTION_COUNT;) {
        struct debug_section *section = &preload->file->sections[index];
        if (section->method != ELFCOMPRESS_ZLIB || section->loaded ||
            (index > SECTION_LOCLISTS && index < SECTION_ABBREV))
            continue;
        /* These sections have their units in the same order, but not in the same proportions. */
        double share = index == SECTION_INFO       ? preload->fraction + 0.02
                       : index <= SECTION_LOCLISTS ? preload->fraction + 0.08
                                                   : 1;
        if (!inflate_zlib(section, (size_t)(share * (double)section->data->d_size)))
            preload->has_failed = true;
    }
    return NULL;
}

bool dwarf_file_can_preload(const struct dwarf_file *file)
{
    const struct debug_section *info = &file->sections[SECTION_INFO];
    return !file->preload && info->method == ELFCOMPRESS_ZLIB && !info->loaded;
}

void dwarf_file_preload(struct dwarf_file *file, double fraction)
{
    struct preload *preload = file->preload = NEW(struct preload, file, fraction);
    preload->has_thread = file->sections[SECTION_INFO].compressed_size > SMALLEST_SIZE_FOR_A_THREAD &&
                          background_thread_has_cpu() &&
                          background_thread_start(&preload->thread, preload_sections, preload);
}

static void finish_preload(struct dwarf_file *file)
{
    AUTO_FREE struct preload *preload = TAKE(file->preload);
    if (!preload)
        return;
    preload_sections(preload);
    if (preload->has_thread)
        pthread_join(preload->thread, NULL);
    if (preload->has_failed)
        report_damage(file);
}

void dwarf_file_close(struct dwarf_file *file)
{
    if (!file)
        return;
    finish_preload(file);
    dwarf_end(file->dwarf);
    for (struct debug_section *section = file->sections; section < file->sections + SECTION_COUNT; section++)
        free_buffer(section);
    elf_end(file->elf);
    elf_view_free(&file->view);
    free(file);
}

static bool load(struct dwarf_file *file, enum dwarf_section index, uint64_t wanted)
{
    finish_preload(file);
    struct debug_section *section = &file->sections[index];
    size_t size = dwarf_file_size(file, index);
    if (file->is_damaged || MIN(wanted, size) <= section->loaded)
        return !file->is_damaged;

    /* libdeflate cannot resume, so a second pass goes to the end. */
    wanted = section->loaded ? size : MIN(wanted, size) + size / 32;
    bool done = section->method == METHOD_ZSTD ? inflate_zstd(file, section) : inflate_zlib(section, wanted);
    return done || report_damage(file);
}

bool dwarf_file_load(struct dwarf_file *file, enum dwarf_section section)
{
    return load(file, section, UINT64_MAX);
}

bool dwarf_file_load_from(struct dwarf_file *file, enum dwarf_section first)
{
    for (enum dwarf_section section = first; section < SECTION_COUNT; section++)
        dwarf_file_load(file, section);
    return !file->is_damaged;
}

bool dwarf_read_length(const uint8_t *bytes, size_t size, uint64_t *offset, uint64_t *length, size_t *width)
{
    for (*width = 4; *width <= 8 && *offset <= size && *width <= size - *offset; *width *= 2) {
        *length = 0;
        memcpy(length, bytes + *offset, *width);
        *offset += *width;
        if (*length != UINT32_MAX)
            return *length <= SIZE_MAX / 2;
    }
    return false;
}

bool dwarf_file_load_through(struct dwarf_file *file, enum dwarf_section index, uint64_t offset)
{
    struct debug_section *section = &file->sections[index];
    if (dwarf_file_is_loaded(file, index) || !load(file, index, offset + 1))
        return !file->is_damaged;
    uint64_t end = MIN(section->whole_units, section->loaded), length;
    size_t width;
    for (; end <= offset; end += length) {
        section->whole_units = end;
        if (!dwarf_read_length(section->data->d_buf, section->loaded, &end, &length, &width))
            return dwarf_file_load(file, index);
    }
    return load(file, index, end);
}

void dwarf_file_replace(struct dwarf_file *file, enum dwarf_section section, const void *bytes, size_t size)
{
    struct debug_section *replaced = &file->sections[section];
    if (!size || !allocate_buffer(replaced, size)) {
        report_damage(file);
        return;
    }
    memcpy(replaced->data->d_buf, bytes, size);
    replaced->loaded = size;
}

const char *dwarf_section_name(enum dwarf_section section)
{
    return section_names[section];
}

size_t dwarf_file_size(const struct dwarf_file *file, enum dwarf_section section)
{
    return file->sections[section].data ? file->sections[section].data->d_size : 0;
}

bool dwarf_file_is_loaded(struct dwarf_file *file, enum dwarf_section section)
{
    finish_preload(file);
    return file->sections[section].loaded == dwarf_file_size(file, section);
}
