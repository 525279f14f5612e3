#include "dwarf_file.h"

#include "../symbolize/debug_file.h"
#include "hstack/base/background_thread.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/library.h"
#include "hstack/base/text.h"

#include <libdeflate.h>
#include <sys/mman.h>
#include <zstd.h>

enum {
    /* Older headers lack ELFCOMPRESS_ZSTD and MADV_POPULATE_WRITE. */
    METHOD_ZSTD = 2,
    POPULATE_WRITE = 23,
    /* When its room runs out, libdeflate has written all but the last match or stored block. */
    UNFINISHED_TAIL = 1 << 16,
    HUGE_PAGE = 2 << 20,
    WORTH_A_THREAD = 1 << 18,
};

static const char *const section_names[SECTION_COUNT] = {
    [SECTION_INFO] = "info",         [SECTION_LINE] = "line",
    [SECTION_LOCLISTS] = "loclists", [SECTION_LOC] = "loc",
    [SECTION_ARANGES] = "aranges",   [SECTION_FRAME] = "frame",
    [SECTION_ABBREV] = "abbrev",     [SECTION_STR] = "str",
    [SECTION_LINE_STR] = "line_str", [SECTION_STR_OFFSETS] = "str_offsets",
    [SECTION_ADDR] = "addr",         [SECTION_RANGES] = "ranges",
    [SECTION_RNGLISTS] = "rnglists", [SECTION_TYPES] = "types",
};

static bool give_up(struct dwarf_file *file)
{
    module_report(file->module, "its debug information is damaged");
    file->is_damaged = true;
    return false;
}

static struct packed_section *section_named(struct dwarf_file *file, const char *name)
{
    size_t length = strlen(name) - (text_ends_with(name, ".dwo") ? strlen(".dwo") : 0);
    for (size_t i = 0; i < SECTION_COUNT; i++)
        if (strlen(section_names[i]) == length && strncmp(name, section_names[i], length) == 0)
            return file->sections[i].data ? NULL : &file->sections[i];
    return NULL;
}

/* Pages cost nothing until they are written. Whole huge pages make the kernel align the room. */
static size_t room_size(size_t size)
{
    return roundup(size + 1, HUGE_PAGE);
}

/* For the pages that lie wholly within these bytes. */
static void advise(const void *bytes, size_t size, int advice)
{
    uintptr_t page = getpagesize(), start = roundup((uintptr_t)bytes, page),
              end = ((uintptr_t)bytes + size) & -page;
    if (start < end)
        madvise((void *)start, end - start, advice);
}

void section_redirect(struct packed_section *section, void *bytes, size_t size)
{
    section->data->d_buf = section->raw->d_buf = bytes;
    section->data->d_size = section->raw->d_size = size;
}

static bool make_room(struct packed_section *section, size_t size)
{
    void *room = mmap(NULL, room_size(size), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return false;
    madvise(room, room_size(size), MADV_NOHUGEPAGE);
    section->packed = (const uint8_t *)section->raw->d_buf + section->raw->d_size - section->packed_size;
    section_redirect(section, room, size);
    section->filled = 0;
    return true;
}

/* Each of these two gives the size once inflated, or 0 if the section is not compressed. */
static uint64_t take_standard_header(Elf *elf, Elf_Scn *scn, GElf_Shdr *header,
                                     struct packed_section *section)
{
    GElf_Chdr packing;
    if (!gelf_getchdr(scn, &packing))
        return 0;
    /* Only this handle's private copy of the header changes. */
    header->sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    gelf_update_shdr(scn, header);
    section->method = packing.ch_type;
    section->packed_size = section->raw->d_size - gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
    return packing.ch_size;
}

/* The GNU format that came before: "ZLIB", and the size with its high byte first. */
static uint64_t take_legacy_header(struct packed_section *section)
{
    uint64_t size;
    if (section->raw->d_size < 4 + sizeof size || memcmp(section->raw->d_buf, "ZLIB", 4))
        return 0;
    memcpy(&size, (const char *)section->raw->d_buf + 4, sizeof size);
    section->method = ELFCOMPRESS_ZLIB;
    section->packed_size = section->raw->d_size - 4 - sizeof size;
    return be64toh(size);
}

static bool adopt(Elf *elf, struct packed_section *section, Elf_Scn *scn, GElf_Shdr *header, bool is_legacy)
{
    Elf_Data *data = elf_getdata(scn, NULL), *raw = elf_rawdata(scn, NULL);
    if (!data || !raw || !raw->d_buf)
        return header->sh_size == 0;
    *section = (struct packed_section){.data = data, .raw = raw, .filled = data->d_size};
    if (!is_legacy && !(header->sh_flags & SHF_COMPRESSED))
        return true;
    uint64_t size = is_legacy ? take_legacy_header(section) : take_standard_header(elf, scn, header, section);
    return size && !is_inflation_bomb(section->packed_size, size) && make_room(section, size);
}

/* libdw passes over an empty section. It must neither inflate what is not needed, nor see the links that
 * would make it open files by itself. */
static void hide(Elf_Scn *scn, GElf_Shdr *header)
{
    header->sh_type = SHT_NOBITS;
    gelf_update_shdr(scn, header);
}

static bool adopt_sections(struct dwarf_file *file)
{
    size_t names;
    if (elf_getshdrstrndx(file->elf, &names))
        return false;
    GElf_Shdr header;
    for (Elf_Scn *scn = NULL; (scn = elf_nextscn(file->elf, scn));) {
        const char *name = gelf_getshdr(scn, &header) ? elf_strptr(file->elf, names, header.sh_name) : NULL;
        if (!name || header.sh_type == SHT_NOBITS || header.sh_type == SHT_STRTAB)
            continue;
        bool is_legacy = text_starts_with(name, ".zdebug_");
        bool is_dwarf = is_legacy || text_starts_with(name, ".debug_");
        struct packed_section *section = is_dwarf ? section_named(file, strchr(name, '_') + 1) : NULL;
        if (!section)
            hide(scn, &header);
        else if (!adopt(file->elf, section, scn, &header, is_legacy))
            return give_up(file);
    }
    return true;
}

struct dwarf_file *dwarf_file_open(const struct image *image, struct module *module)
{
    Elf *elf = image->fd < 0 ? NULL : elf_begin(image->fd, ELF_C_READ_MMAP_PRIVATE, NULL);
    if (!elf)
        return NULL;
    /* Without a descriptor, libdw has no folder in which to look for files. */
    elf_cntl(elf, ELF_C_FDDONE);
    struct dwarf_file *file = NEW(struct dwarf_file, .module = module, .elf = elf);
    if (adopt_sections(file))
        file->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    if (file->dwarf)
        return file;
    dwarf_file_close(file);
    return NULL;
}

void dwarf_file_close(struct dwarf_file *file)
{
    if (!file)
        return;
    dwarf_end(file->dwarf);
    for (struct packed_section *section = file->sections; section < file->sections + SECTION_COUNT; section++)
        if (section->packed)
            munmap(section->data->d_buf, room_size(section->data->d_size));
    elf_end(file->elf);
    free(file);
}

static bool inflate_zstd(struct dwarf_file *file, struct packed_section *section)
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
    size_t size = section->filled = section->data->d_size;
    return zstd.ZSTD_decompress(section->data->d_buf, size, section->packed, section->packed_size) == size;
}

static bool inflate_zlib(struct packed_section *section, size_t wanted)
{
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    if (!inflater)
        return false;
    size_t size = section->data->d_size, room = MIN(wanted + UNFINISHED_TAIL, size);
    /* Spares a fault for each page. */
    advise(section->data->d_buf, room, MADV_HUGEPAGE);
    advise(section->data->d_buf, room, POPULATE_WRITE);
    enum libdeflate_result result = libdeflate_zlib_decompress(
        inflater, section->packed, section->packed_size, section->data->d_buf, room, NULL);
    libdeflate_free_decompressor(inflater);
    advise(section->packed, section->packed_size, MADV_DONTNEED);
    section->filled = room == size ? size : wanted;
    return result == (room == size ? LIBDEFLATE_SUCCESS : LIBDEFLATE_INSUFFICIENT_SPACE);
}

static bool fill(struct dwarf_file *file, enum dwarf_section index, uint64_t wanted)
{
    struct packed_section *section = &file->sections[index];
    size_t size = dwarf_file_size(file, index);
    if (file->is_damaged || MIN(wanted, size) <= section->filled)
        return !file->is_damaged;

    /* Inflating cannot be resumed, so a second pass goes to the end. */
    wanted = section->filled ? size : MIN(wanted, size) + size / 32;
    bool done = section->method == METHOD_ZSTD ? inflate_zstd(file, section) : inflate_zlib(section, wanted);
    return done || give_up(file);
}

struct errand {
    struct dwarf_file *file;
    enum dwarf_section first, last;
    double reach;
    bool failed;
};

/* Touches nothing but its own sections. */
static void *run_errand(void *context)
{
    struct errand *errand = context;
    for (enum dwarf_section index = errand->first; index <= errand->last; index++) {
        struct packed_section *section = &errand->file->sections[index];
        if (section->method != ELFCOMPRESS_ZLIB || section->filled ||
            (index > SECTION_LOCLISTS && index < SECTION_ABBREV))
            continue;
        /* The chains list their units in the same order, but not at the same pace. */
        double share = index == SECTION_INFO       ? errand->reach + 0.02
                       : index <= SECTION_LOCLISTS ? errand->reach + 0.08
                                                   : 1;
        errand->failed |= !inflate_zlib(section, (size_t)(share * (double)section->data->d_size));
    }
    return NULL;
}

void dwarf_file_fill_ahead(struct dwarf_file *file, double reach)
{
    struct errand units = {file, SECTION_INFO, SECTION_INFO, reach},
                  rest = {file, SECTION_LINE, SECTION_COUNT - 1, reach};
    pthread_t helper;
    bool has_helper = file->sections[SECTION_INFO].packed_size > WORTH_A_THREAD &&
                      background_thread_start(&helper, run_errand, &rest);
    run_errand(&units);
    if (has_helper)
        pthread_join(helper, NULL);
    else
        run_errand(&rest);
    if (units.failed || rest.failed)
        give_up(file);
}

bool dwarf_file_fill(struct dwarf_file *file, enum dwarf_section section)
{
    return fill(file, section, UINT64_MAX);
}

bool dwarf_file_fill_from(struct dwarf_file *file, enum dwarf_section first)
{
    for (enum dwarf_section section = first; section < SECTION_COUNT; section++)
        dwarf_file_fill(file, section);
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

bool dwarf_file_fill_through(struct dwarf_file *file, enum dwarf_section index, uint64_t offset)
{
    struct packed_section *section = &file->sections[index];
    if (dwarf_file_is_filled(file, index) || !fill(file, index, offset + 1))
        return !file->is_damaged;
    uint64_t end = MIN(section->whole_units, section->filled), length;
    size_t width;
    for (; end <= offset; end += length) {
        section->whole_units = end;
        if (!dwarf_read_length(section->data->d_buf, section->filled, &end, &length, &width))
            return dwarf_file_fill(file, index);
    }
    return fill(file, index, end);
}

static bool find_root(Dwarf *dwarf, uint64_t offset, Dwarf_Die *root)
{
    Dwarf_Off next;
    size_t header_size;
    return dwarf_nextcu(dwarf, offset, &next, &header_size, NULL, NULL, NULL) == 0 &&
           dwarf_offdie(dwarf, offset + header_size, root) && dwarf_tag(root) != DW_TAG_invalid;
}

bool dwarf_file_root(struct dwarf_file *file, uint64_t offset, Dwarf_Die *root)
{
    return find_root(file->dwarf, offset, root);
}

/* To reach a unit, libdw sets up each one before it, and libc has thousands. It takes a single step if, for
 * that moment, the first unit claims to end where this one starts. */
Dwarf *dwarf_file_lone_root(struct dwarf_file *file, uint64_t offset, Dwarf_Die *root)
{
    uint32_t real_length, claimed_length = offset - sizeof claimed_length;
    if (offset < sizeof real_length || offset >= MIN(dwarf_file_size(file, SECTION_INFO), INT32_MAX))
        return NULL;
    void *first = file->sections[SECTION_INFO].data->d_buf;
    memcpy(&real_length, first, sizeof real_length);
    Dwarf *dwarf = real_length < claimed_length ? dwarf_begin_elf(file->elf, DWARF_C_READ, NULL) : NULL;
    if (!dwarf)
        return NULL;
    memcpy(first, &claimed_length, sizeof claimed_length);
    bool found = find_root(dwarf, offset, root);
    memcpy(first, &real_length, sizeof real_length);
    if (!found)
        dwarf_end(TAKE(dwarf));
    return dwarf;
}

size_t dwarf_file_size(const struct dwarf_file *file, enum dwarf_section section)
{
    return file->sections[section].data ? file->sections[section].data->d_size : 0;
}

bool dwarf_file_is_filled(const struct dwarf_file *file, enum dwarf_section section)
{
    return file->sections[section].filled == dwarf_file_size(file, section);
}
