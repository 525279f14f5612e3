#include "units.h"

#include "../symbolize/debug_file.h"
#include "die.h"
#include "hstack/base/cleanup.h"

#include <dwarf.h>

enum { DEEPEST_NESTING = 256, MOST_ATTRIBUTES = 64 };

struct units {
    struct image *image;
    const struct image *owner;
    struct dwarf_file *file;
    uint64_t first_code;
    bool is_prepared;
    struct image *shared_image;
    struct dwarf_file *shared;

    struct range_table by_address;
    VECTOR(uint64_t) listed; /* the units that .debug_aranges has ranges for */
    bool has_walked;
    struct unit *loaded;
};

/* Of the copies of an inline function, the linker keeps the first, and points the others' ranges at it. */
static int prefer_first(const struct range *a, const struct range *b)
{
    return COMPARE(a->start, b->start) ? COMPARE(a->start, b->start) : COMPARE(b->offset, a->offset);
}

/* The ranges of code that the linker dropped start at or near 0, and may reach over real code. */
static void add_range(const struct units *units, struct range_table *table, uint64_t start, uint64_t end,
                      uint64_t offset)
{
    if (start >= units->first_code)
        range_table_add(table, (struct range){start, end, .offset = offset});
}

static void add_ranges(const struct units *units, struct range_table *table, Dwarf_Die *die, uint64_t offset)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
        add_range(units, table, start, end, offset);
}

static uint64_t find_first_code(Elf *elf)
{
    uint64_t first = UINT64_MAX;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR)
            first = MIN(first, header.sh_addr);
    return first;
}

static uint64_t read_number(const uint8_t *bytes, size_t width)
{
    uint64_t number = 0;
    memcpy(&number, bytes, width);
    return number;
}

/* Not dwarf_getaranges, which reads the header of every unit. */
static void read_aranges(struct units *units, const uint8_t *bytes, size_t size)
{
    uint64_t length;
    size_t width;
    for (uint64_t set = 0, at = 0; dwarf_read_length(bytes, size, &at, &length, &width); at = set) {
        if (length > size - at || length < width + 4)
            return;
        uint64_t unit = read_number(bytes + at + 2, width), end = at + length;
        size_t word = bytes[at + 2 + width], count_before = units->by_address.ranges.count;
        if (word != 4 && word != 8)
            return;
        for (at = set + roundup(at + width + 4 - set, 2 * word); at + 2 * word <= end; at += 2 * word) {
            uint64_t start = read_number(bytes + at, word);
            add_range(units, &units->by_address, start, start + read_number(bytes + at + word, word), unit);
        }
        if (units->by_address.ranges.count > count_before)
            VECTOR_PUSH(&units->listed, unit);
        set = end;
    }
}

struct units *units_new(struct image *image, const struct image *owner, struct dwarf_file *file)
{
    struct units *units = NEW(struct units, .image = image, .owner = owner, .file = file,
                              .first_code = find_first_code(owner->elf), .by_address.compare = prefer_first);
    const Elf_Data *aranges = file->sections[SECTION_ARANGES].data;
    if (aranges && dwarf_file_fill(file, SECTION_ARANGES))
        read_aranges(units, aranges->d_buf, aranges->d_size);
    return units;
}

void units_free(struct units *units)
{
    if (!units)
        return;
    struct unit *unit = units->loaded;
    HASH_CLEAR(hh, units->loaded);
    for (struct unit *next; unit; unit = next) {
        next = unit->hh.next;
        range_table_clear(&unit->functions);
        dwarf_end(unit->lone_handle);
        free(unit);
    }
    dwarf_file_close(units->shared);
    image_close(units->shared_image);
    range_table_clear(&units->by_address);
    VECTOR_FREE(&units->listed);
    free(units);
}

/* The sites seen so far tell how much of the file will be wanted. */
static double expected_reach(struct units *units, uint64_t furthest)
{
    const struct module *module = units->image->module;
    for (size_t i = 0; module && i < module->sites.count; i++) {
        const struct range *range = range_table_find(&units->by_address, module->sites.items[i]->address);
        furthest = MAX(furthest, range ? range->offset : 0);
    }
    return MIN(1.0, (double)furthest / (double)MAX(dwarf_file_size(units->file, SECTION_INFO), 1));
}

static bool prepare(struct units *units, uint64_t wanted_offset)
{
    if (!units->is_prepared) {
        units->is_prepared = true;
        if (!dwarf_file_is_filled(units->file, SECTION_INFO))
            dwarf_file_fill_ahead(units->file, expected_reach(units, wanted_offset));
        units->shared_image = debug_file_find_shared(units->image, units->owner);
        if (units->shared_image)
            units->shared = dwarf_file_open(units->shared_image, units->image->module);
        if (units->shared && dwarf_file_fill_from(units->shared, SECTION_INFO))
            dwarf_setalt(units->file->dwarf, units->shared->dwarf);
    }
    return dwarf_file_fill_from(units->file, SECTION_ABBREV);
}

static int compare_offsets(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* clang, Go and Rust leave .debug_aranges out, and their code may be linked with gcc's. */
static void walk_unlisted(struct units *units)
{
    units->has_walked = true;
    if (!prepare(units, UINT64_MAX) || !dwarf_file_fill(units->file, SECTION_INFO))
        return;
    VECTOR_SORT(&units->listed, compare_offsets);
    Dwarf *dwarf = units->file->dwarf;
    size_t header_size, listed = 0;
    Dwarf_Off offset = 0, next;
    for (; dwarf_nextcu(dwarf, offset, &next, &header_size, NULL, NULL, NULL) == 0; offset = next) {
        while (listed < units->listed.count && units->listed.items[listed] < offset)
            listed++;
        Dwarf_Die root;
        bool is_listed = listed < units->listed.count && units->listed.items[listed] == offset;
        if (!is_listed && dwarf_offdie(dwarf, offset + header_size, &root))
            add_ranges(units, &units->by_address, &root, offset);
    }
    if (offset != dwarf_file_size(units->file, SECTION_INFO))
        module_report(units->image->module, "its debug information is damaged");
}

/* As after LTO or dwz. libdw follows such references by itself, so all units must be there. */
static bool refers_to_other_units(Dwarf_Die *root)
{
    size_t length;
    for (Dwarf_Off offset = 0;; offset += length) {
        Dwarf_Abbrev *abbreviation = dwarf_getabbrev(root, offset, &length);
        if (!abbreviation || abbreviation == DWARF_END_ABBREV)
            return !abbreviation;
        unsigned form;
        for (size_t i = 0; dwarf_getabbrevattr(abbreviation, i, NULL, &form, NULL) == 0; i++)
            if (form == DW_FORM_ref_addr || form == DW_FORM_ref_sig8 || form == DW_FORM_indirect ||
                i == MOST_ATTRIBUTES)
                return true;
    }
}

static bool may_hold_functions(Dwarf_Die *die, int tag)
{
    switch (tag) {
    case DW_TAG_subprogram:
        return !dwarf_hasattr(die, DW_AT_declaration);
    case DW_TAG_namespace:
    case DW_TAG_module:
    case DW_TAG_lexical_block:
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
        return true;
    default:
        return false;
    }
}

static void index_functions(const struct units *units, struct unit *unit, Dwarf_Die *parent, unsigned depth)
{
    Dwarf_Die die;
    FOR_EACH_CHILD (die, parent) {
        int tag = dwarf_tag(&die);
        if (!may_hold_functions(&die, tag))
            continue;
        if (tag == DW_TAG_subprogram)
            add_ranges(units, &unit->functions, &die, dwarf_dieoffset(&die));
        if (depth < DEEPEST_NESTING)
            index_functions(units, unit, &die, depth + 1);
    }
}

static bool find_root(struct units *units, struct unit *unit)
{
    struct dwarf_file *file = units->file;
    if (!units->shared && !units->has_walked)
        unit->lone_handle = dwarf_file_lone_root(file, unit->offset, &unit->root);
    if (unit->lone_handle && !refers_to_other_units(&unit->root))
        return true;
    dwarf_end(TAKE(unit->lone_handle));
    return dwarf_file_root(file, unit->offset, &unit->root) &&
           (dwarf_file_is_filled(file, SECTION_INFO) || !refers_to_other_units(&unit->root) ||
            dwarf_file_fill(file, SECTION_INFO));
}

static bool load(struct units *units, struct unit *unit)
{
    if (!prepare(units, unit->offset) || !dwarf_file_fill_through(units->file, SECTION_INFO, unit->offset) ||
        !find_root(units, unit))
        return false;
    unit->tree = unit->root;
    unit_join_split(unit, units->image);
    index_functions(units, unit, &unit->tree, 0);
    return true;
}

struct unit *units_find(struct units *units, uint64_t address)
{
    const struct range *range = range_table_find(&units->by_address, address);
    if (!range && !units->has_walked) {
        walk_unlisted(units);
        range = range_table_find(&units->by_address, address);
    }
    if (!range)
        return NULL;
    struct unit *unit;
    HASH_FIND(hh, units->loaded, &range->offset, sizeof range->offset, unit);
    if (!unit) {
        unit =
            NEW(struct unit, .offset = range->offset, .file = units->file, .functions.compare = prefer_first);
        HASH_ADD(hh, units->loaded, offset, sizeof unit->offset, unit);
        unit->is_usable = load(units, unit);
        if (!unit->is_usable)
            module_report(units->image->module, "its debug information is damaged");
    }
    return unit->is_usable ? unit : NULL;
}

bool unit_find_function(struct unit *unit, uint64_t address, Dwarf_Die *function)
{
    const struct range *range = range_table_find(&unit->functions, address);
    return range && dwarf_offdie(dwarf_cu_getdwarf(unit->tree.cu), range->offset, function);
}
