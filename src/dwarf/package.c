/* Looks a unit up in a package's .debug_cu_index, and writes its parts of each section as an ELF file. */
#include "package.h"

#include "hstack/base/bytes.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/cursor.h"
#include "hstack/base/file.h"

#include <sys/mman.h>

enum { MOST_COLUMNS = 16 };

/* One unit's contribution to each section. */
struct unit_parts {
    bool is_dwarf_5;
    struct cursor of[SECTION_COUNT];
};

/* SECTION_COUNT for a DW_SECT_* that hstack does not read. */
static enum dwarf_section section_of_column(uint32_t column, bool is_dwarf_5)
{
    enum { INFO = 1, ABBREV = 3, LINE, LOCATIONS, STR_OFFSETS, RNGLISTS = 8 };
    switch (column) {
    case INFO:
        return SECTION_INFO;
    case ABBREV:
        return SECTION_ABBREV;
    case LINE:
        return SECTION_LINE;
    case LOCATIONS:
        return is_dwarf_5 ? SECTION_LOCLISTS : SECTION_LOC;
    case STR_OFFSETS:
        return SECTION_STR_OFFSETS;
    case RNGLISTS:
        return is_dwarf_5 ? SECTION_RNGLISTS : SECTION_COUNT;
    default:
        return SECTION_COUNT;
    }
}

static struct cursor whole_section(struct dwarf_file *file, enum dwarf_section section)
{
    const Elf_Data *data = dwarf_file_load(file, section) ? file->sections[section].data : NULL;
    return data ? (struct cursor){data->d_buf, data->d_size} : (struct cursor){0};
}

static uint64_t number_at(const uint8_t *array, uint64_t index, size_t width)
{
    return cursor_number(&(struct cursor){array + index * width, width}, width);
}

/* The unit's row in the tables of offsets and sizes, from 1; or 0. */
static uint32_t find_row(const uint8_t *ids, const uint8_t *rows, uint64_t slots, uint64_t id)
{
    uint64_t mask = slots - 1, step = (id >> 32 & mask) | 1;
    for (uint64_t tries = 0, slot = id & mask; tries < slots; tries++, slot = (slot + step) & mask) {
        uint32_t row = number_at(rows, slot, 4);
        if (row == 0 || number_at(ids, slot, 8) == id)
            return row;
    }
    return 0;
}

static bool find_parts(struct dwarf_file *package, uint64_t id, struct unit_parts *parts)
{
    struct cursor in = whole_section(package, SECTION_CU_INDEX);
    uint64_t version = cursor_number(&in, 4), columns = cursor_number(&in, 4);
    uint64_t units = cursor_number(&in, 4), slots = cursor_number(&in, 4);
    const uint8_t *ids = cursor_array(&in, slots, 8), *rows = cursor_array(&in, slots, 4);
    const uint8_t *offsets = cursor_array(&in, columns * (units + 1), 4); /* below a row of DW_SECT_* */
    const uint8_t *sizes = cursor_array(&in, columns * units, 4);
    if (in.failed || (version != 2 && version != 5) || columns > MOST_COLUMNS)
        return false;
    uint64_t row = find_row(ids, rows, slots, id);
    if (row == 0 || row > units)
        return false;

    *parts = (struct unit_parts){version == 5};
    for (uint64_t column = 0; column < columns; column++) {
        enum dwarf_section section = section_of_column(number_at(offsets, column, 4), parts->is_dwarf_5);
        if (section == SECTION_COUNT)
            continue;
        struct cursor whole = whole_section(package, section);
        uint64_t size = number_at(sizes, (row - 1) * columns + column, 4);
        cursor_bytes(&whole, number_at(offsets, row * columns + column, 4));
        parts->of[section] = (struct cursor){cursor_bytes(&whole, size), size};
        if (whole.failed)
            return false;
    }
    return parts->of[SECTION_INFO].left;
}

bool package_has_unit(struct dwarf_file *package, uint64_t id)
{
    return find_parts(package, id, &(struct unit_parts){0});
}

/* All units share one string section, which may have gigabytes. This copies the strings of one, and gives
 * their new offsets. Only 32-bit DWARF fits in a package. */
static bool gather_strings(struct cursor all, const struct unit_parts *parts, struct bytes *offsets,
                           struct bytes *strings)
{
    enum { HEADER_SIZE = 8, MOST_GROWTH = 16 };
    struct cursor in = parts->of[SECTION_STR_OFFSETS];
    if (!all.at)
        return true;
    if (parts->is_dwarf_5 && in.left >= HEADER_SIZE)
        bytes_append(offsets, cursor_bytes(&in, HEADER_SIZE), HEADER_SIZE);
    while (in.left >= sizeof(uint32_t)) {
        struct cursor at = all;
        cursor_bytes(&at, cursor_number(&in, sizeof(uint32_t)));
        const char *text = cursor_text(&at);
        if (at.failed || strings->count > MIN(MOST_GROWTH * all.left, INT32_MAX))
            return false;
        bytes_append(offsets, &(uint32_t){strings->count}, sizeof(uint32_t));
        bytes_append(strings, text, strlen(text) + 1);
    }
    return true;
}

static void add_section(struct bytes *file, struct bytes *headers, uint32_t type, size_t name,
                        struct cursor content)
{
    Elf64_Shdr header = {name, type, .sh_offset = file->count, .sh_size = content.left, .sh_addralign = 1};
    bytes_append(headers, &header, sizeof header);
    bytes_append(file, content.at, content.left);
}

static void write_elf(const struct unit_parts *parts, uint16_t machine, struct bytes *file)
{
    CLEANUP(bytes_free) struct bytes headers = {0};
    CLEANUP(bytes_free) struct bytes names = {0};
    bytes_append(file, &(Elf64_Ehdr){0}, sizeof(Elf64_Ehdr));
    bytes_append(&headers, &(Elf64_Shdr){0}, sizeof(Elf64_Shdr));
    bytes_append(&names, "", 1);
    for (enum dwarf_section section = 0; section < SECTION_COUNT; section++) {
        if (!parts->of[section].left)
            continue;
        AUTO_FREE char *name = text_format(".debug_%s.dwo", dwarf_section_name(section));
        add_section(file, &headers, SHT_PROGBITS, names.count, parts->of[section]);
        bytes_append(&names, name, strlen(name) + 1);
    }
    add_section(file, &headers, SHT_STRTAB, 0, (struct cursor){names.items, names.count});
    bytes_append(file, &(uint64_t){0}, -file->count % sizeof(uint64_t));

    size_t count = headers.count / sizeof(Elf64_Shdr);
    Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_REL,
        .e_machine = machine,
        .e_version = EV_CURRENT,
        .e_shoff = file->count,
        .e_ehsize = sizeof header,
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = count,
        .e_shstrndx = count - 1,
    };
    memcpy(file->items, &header, sizeof header);
    bytes_append(file, headers.items, headers.count);
}

int package_extract_unit(struct dwarf_file *package, uint64_t id)
{
    struct unit_parts parts;
    GElf_Ehdr header;
    CLEANUP(bytes_free) struct bytes offsets = {0};
    CLEANUP(bytes_free) struct bytes strings = {0};
    CLEANUP(bytes_free) struct bytes file = {0};
    if (!gelf_getehdr(package->elf, &header) || !find_parts(package, id, &parts) ||
        !gather_strings(whole_section(package, SECTION_STR), &parts, &offsets, &strings))
        return -1;
    parts.of[SECTION_STR_OFFSETS] = (struct cursor){offsets.items, offsets.count};
    parts.of[SECTION_STR] = (struct cursor){strings.items, strings.count};
    write_elf(&parts, header.e_machine, &file);
    AUTO_CLOSE int fd = file_open_in_memory("dwo");
    return fd >= 0 && write(fd, file.items, file.count) == (ssize_t)file.count ? take_fd(&fd) : -1;
}
