/* Maps addresses to units, by .debug_aranges where it can, and indexes the functions of each unit. */
#include "hstack/dwarf/units.h"

#include "abbrev_repair.h"
#include "die.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/table.h"
#include "libdw_internals.h"
#include "lines.h"
#include "split_unit.h"

#include <dwarf.h>

enum { DEEPEST_NESTING = 256 };

struct loaded_unit {
    uint64_t key; /* its offset in .debug_info */
    struct dwarf_unit *unit;
    bool is_usable;
};

struct unit_index {
    struct image *image;
    const struct image *owner;
    struct dwarf_file *file;
    const struct dwarf_file_finder *finder;
    uint64_t first_code;
    bool is_prepared;
    struct image *supplementary_image;
    struct dwarf_file *supplementary;
    struct split_package package;

    struct range_table by_address;
    VECTOR(uint64_t) listed; /* the units that .debug_aranges has ranges for */
    bool has_scanned;
    TABLE(struct loaded_unit) loaded;
};

/* Of the copies of an inline function, the linker keeps the first, and points the others' ranges at it. */
static int prefer_first(const struct range *a, const struct range *b)
{
    return COMPARE(a->start, b->start) ? COMPARE(a->start, b->start) : COMPARE(b->offset, a->offset);
}

/* The ranges of code that the linker discarded start at or near 0, and may overlap real code. */
static void add_range(const struct unit_index *units, struct range_table *table, uint64_t start, uint64_t end,
                      uint64_t offset)
{
    if (start >= units->first_code)
        range_table_add(table, (struct range){start, end, .offset = offset});
}

static void add_ranges(const struct unit_index *units, struct range_table *table, Dwarf_Die *die,
                       uint64_t offset)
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
static void read_aranges(struct unit_index *units, const uint8_t *bytes, size_t size)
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

struct unit_index *unit_index_new(struct image *image, const struct image *owner, struct dwarf_file *file,
                                  const struct dwarf_file_finder *finder)
{
    struct unit_index *units =
        NEW(struct unit_index, .image = image, .owner = owner, .file = file, .finder = finder,
            .first_code = find_first_code(owner->elf), .by_address.compare = prefer_first);
    const Elf_Data *aranges = file->sections[SECTION_ARANGES].data;
    if (aranges && dwarf_file_load(file, SECTION_ARANGES))
        read_aranges(units, aranges->d_buf, aranges->d_size);
    return units;
}

void unit_index_free(struct unit_index *units)
{
    if (!units)
        return;
    VECTOR_FOR_EACH (row, &units->loaded) {
        range_table_clear(&row->unit->functions);
        unit_free_lines(row->unit);
        dwarf_end(row->unit->own_handle);
        free(row->unit);
    }
    TABLE_FREE(&units->loaded);
    dwarf_file_close(units->supplementary);
    image_close(units->supplementary_image);
    split_package_close(&units->package);
    range_table_clear(&units->by_address);
    VECTOR_FREE(&units->listed);
    free(units);
}

/* How much of .debug_info the sites seen so far will need, from 0 to 1. */
static double expected_fraction(struct unit_index *units, uint64_t furthest)
{
    const struct module *module = units->image->module;
    for (size_t i = 0; module && i < module->sites.count; i++) {
        const struct range *range = range_table_find(&units->by_address, module->sites.items[i]->address);
        furthest = MAX(furthest, range ? range->offset : 0);
    }
    return MIN(1.0, (double)furthest / (double)MAX(dwarf_file_size(units->file, SECTION_INFO), 1));
}

static void preload(struct unit_index *units, uint64_t wanted_offset)
{
    if (dwarf_file_can_preload(units->file))
        dwarf_file_preload(units->file, expected_fraction(units, wanted_offset));
}

void unit_index_preload(struct unit_index *units)
{
    preload(units, 0);
}

static bool prepare(struct unit_index *units, uint64_t wanted_offset)
{
    if (!units->is_prepared) {
        units->is_prepared = true;
        preload(units, wanted_offset);
        if (elf_find_section(units->owner->elf, ".debug_sup", &(GElf_Shdr){0}))
            abbrev_replace_sup_forms(units->file);
        abbrev_empty_skeletons(units->file);
        units->supplementary_image = units->finder->find_supplementary(units->image, units->owner);
        if (units->supplementary_image)
            units->supplementary = dwarf_file_open(units->supplementary_image, units->image->module);
        if (units->supplementary && dwarf_file_load_from(units->supplementary, SECTION_INFO))
            dwarf_setalt(units->file->dwarf, units->supplementary->dwarf);
    }
    return dwarf_file_load_from(units->file, SECTION_ABBREV);
}

static int compare_offsets(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* clang, Go and Rust leave .debug_aranges out, and their code may be linked with gcc's. */
static void scan_unlisted_units(struct unit_index *units)
{
    units->has_scanned = true;
    if (!prepare(units, UINT64_MAX) || !dwarf_file_load(units->file, SECTION_INFO))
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

static void index_functions(const struct unit_index *units, struct dwarf_unit *unit, Dwarf_Die *parent,
                            unsigned depth)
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

static bool find_root(struct unit_index *units, struct dwarf_unit *unit, uint64_t offset)
{
    struct dwarf_file *file = units->file;
    if (!units->supplementary && !units->has_scanned)
        unit->own_handle = libdw_open_single_unit(file, offset, &unit->root);
    if (unit->own_handle && !libdw_may_read_other_units(&unit->root))
        return true;
    dwarf_end(TAKE(unit->own_handle));
    return die_unit_root(file->dwarf, offset, &unit->root) &&
           (dwarf_file_is_loaded(file, SECTION_INFO) || !libdw_may_read_other_units(&unit->root) ||
            dwarf_file_load(file, SECTION_INFO));
}

static bool load(struct unit_index *units, struct dwarf_unit *unit, uint64_t offset)
{
    if (!prepare(units, offset) || !dwarf_file_load_through(units->file, SECTION_INFO, offset) ||
        !find_root(units, unit, offset))
        return false;
    unit->tree = unit->root;
    unit_link_split(unit, units->image, units->finder, &units->package);
    index_functions(units, unit, &unit->tree, 0);
    return true;
}

struct dwarf_unit *unit_index_find(struct unit_index *units, uint64_t address)
{
    const struct range *range = range_table_find(&units->by_address, address);
    if (!range && !units->has_scanned) {
        scan_unlisted_units(units);
        range = range_table_find(&units->by_address, address);
    }
    if (!range)
        return NULL;
    struct loaded_unit *row = TABLE_ROW(&units->loaded, range->offset);
    if (!row->unit) {
        row->unit = NEW(struct dwarf_unit, .file = units->file, .first_code = units->first_code,
                        .functions.compare = prefer_first);
        row->is_usable = load(units, row->unit, row->key);
        if (!row->is_usable)
            module_report(units->image->module, "its debug information is damaged");
    }
    return row->is_usable ? row->unit : NULL;
}

bool unit_find_function(struct dwarf_unit *unit, uint64_t address, Dwarf_Die *function)
{
    const struct range *range = range_table_find(&unit->functions, address);
    return range && dwarf_offdie(dwarf_cu_getdwarf(unit->tree.cu), range->offset, function);
}
