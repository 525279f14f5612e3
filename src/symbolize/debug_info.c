/* Chooses among an image's own sections, its debug file and Go's table, and opens each on first use. */
#include "hstack/symbolize/debug_info.h"

#include "debug_file.h"
#include "hstack/base/text.h"
#include "hstack/dwarf/unwind_table.h"
#include "hstack/elf/symtab.h"
#include "sources.h"

/* A cache, as the arguments of a thousand threads point at the same few variables. */
struct recent_variable {
    uint64_t address;
    struct symbol symbol; /* its name is interned */
};

struct debug_info {
    bool tried_debug_file, tried_dwarf, tried_go;
    struct image *debug_file;
    Elf *embedded; /* from .gnu_debugdata */
    char *embedded_bytes;
    struct symtab *symtab;
    struct recent_variable recent_variables[31];
    struct dwarf_file *own_dwarf, *separate_dwarf;
    struct unit_index *units;
    struct go_table *go;
};

static void release_info(void *data)
{
    struct debug_info *info = data;
    free(info->go);
    unit_index_free(info->units);
    dwarf_file_close(info->own_dwarf);
    dwarf_file_close(info->separate_dwarf);
    symtab_free(info->symtab);
    elf_end(info->embedded);
    free(info->embedded_bytes);
    image_close(info->debug_file);
}

static struct debug_info *info_of(struct image *image)
{
    static const struct image_cache_type type = {sizeof(struct debug_info), release_info};
    return image_cache(image, &type);
}

bool image_sources_are_intact(struct image *image)
{
    const struct image *debug_file = info_of(image)->debug_file;
    if (image_is_intact(image) && (!debug_file || image_is_intact(debug_file)))
        return true;
    module_report(image->module, "it, or its debug file, was overwritten during the run");
    return false;
}

static struct debug_info *intact_info(struct image *image)
{
    return image_sources_are_intact(image) ? info_of(image) : NULL;
}

static bool has_section(Elf *elf, const char *name)
{
    GElf_Shdr header;
    return elf_find_section(elf, name, &header) && header.sh_type != SHT_NOBITS;
}

static bool has_units(const struct image *image)
{
    return has_section(image->elf, ".debug_info") || has_section(image->elf, ".zdebug_info");
}

static struct image *debug_file_of(struct image *image, struct debug_info *info)
{
    if (!info->tried_debug_file && !(has_units(image) && has_section(image->elf, ".symtab")))
        info->debug_file = debug_file_find(image);
    info->tried_debug_file = true;
    return info->debug_file;
}

static struct symtab *open_symtab(struct image *image, struct debug_info *info)
{
    struct symbol_list lists[2] = {0};
    bool has_own = symbol_list_from_type(image->elf, SHT_SYMTAB, &lists[0]);
    if (!has_own && debug_file_of(image, info))
        symbol_list_from_type(info->debug_file->elf, SHT_SYMTAB, &lists[0]);
    if (lists[0].count == 0) {
        info->embedded = debug_file_embedded(image, &info->embedded_bytes);
        symbol_list_from_type(info->embedded, SHT_SYMTAB, &lists[0]);
    }
    /* MiniDebugInfo leaves out what .dynsym has. */
    if ((lists[0].count == 0 || info->embedded) && !symbol_list_from_type(image->elf, SHT_DYNSYM, &lists[1]))
        symbol_list_from_dynamic(image, &lists[1]);
    return symtab_new(lists, ARRAY_SIZE(lists));
}

static struct symtab *image_symtab(struct image *image)
{
    struct debug_info *info = intact_info(image);
    if (info && !info->symtab)
        info->symtab = open_symtab(image, info);
    return info ? info->symtab : NULL;
}

struct go_table *image_go_table(struct image *image)
{
    struct debug_info *info = info_of(image);
    if (info->tried_go && !info->go)
        return NULL;
    info = intact_info(image);
    if (info && !info->tried_go) {
        info->tried_go = true;
        info->go = go_table_open(image);
    }
    return info ? info->go : NULL;
}

static struct debug_info *with_dwarf(struct image *image)
{
    struct debug_info *info = intact_info(image);
    if (info && !info->tried_dwarf) {
        info->tried_dwarf = true;
        if (has_units(image) || has_section(image->elf, ".debug_frame"))
            info->own_dwarf = dwarf_file_open(image, image->module);
        if (!has_units(image) && debug_file_of(image, info))
            info->separate_dwarf = dwarf_file_open(info->debug_file, image->module);
    }
    return info;
}

static struct unit_index *units_of(struct image *image)
{
    static const struct dwarf_file_finder finder = {debug_file_find_supplementary, debug_file_find_split,
                                                    debug_file_find_package};
    struct debug_info *info = with_dwarf(image);
    if (!info)
        return NULL;
    if (!info->units && info->separate_dwarf)
        info->units = unit_index_new(image, info->debug_file, info->separate_dwarf, &finder);
    else if (!info->units && info->own_dwarf)
        info->units = unit_index_new(image, image, info->own_dwarf, &finder);
    return info->units;
}

struct dwarf_unit *image_find_unit(struct image *image, uint64_t address)
{
    struct unit_index *units = units_of(image);
    return units ? unit_index_find(units, address) : NULL;
}

void image_preload(struct image *image)
{
    /* Go's own table gives its lines. */
    struct unit_index *units = image_go_table(image) ? NULL : units_of(image);
    if (units)
        unit_index_preload(units);
}

bool image_is_preloading(struct image *image)
{
    const struct debug_info *info = info_of(image);
    const struct dwarf_file *file = info->separate_dwarf ?: info->own_dwarf;
    return file && file->preload;
}

/* If an FDE starts after a symbol that has no size, the address is in a function whose name was stripped. */
static bool ends_before(struct image *image, const struct symbol *symbol, uint64_t address)
{
    uint64_t start, end;
    return symbol->size_is_inferred && unwind_table_function(image, address, &start, &end) &&
           start > symbol->address;
}

bool image_find_function(struct image *image, uint64_t address, struct symbol *symbol)
{
    struct symtab *table = image_symtab(image);
    if (!table)
        return false;
    struct symbol found;
    if (plt_find_stub(image, table, address, &found) ||
        (symtab_find_function(table, address, &found) && !ends_before(image, &found, address))) {
        *symbol = found;
        return true;
    }
    struct go_table *go = image_go_table(image);
    return go && go_table_find_function(go, address, symbol);
}

bool image_function_bounds(struct image *image, uint64_t address, uint64_t *start, uint64_t *end)
{
    struct symbol symbol;
    if (!image_find_function(image, address, &symbol) || !symbol.size)
        return unwind_table_function(image, address, start, end);
    *start = symbol.address;
    *end = symbol.address + symbol.size;
    return true;
}

bool image_find_variable(struct image *image, uint64_t address, struct symbol *symbol)
{
    struct debug_info *info = info_of(image);
    struct recent_variable *recent = &info->recent_variables[address % ARRAY_SIZE(info->recent_variables)];
    if (!recent->symbol.name || recent->address != address) {
        struct symtab *table = image_symtab(image);
        if (!table || !symtab_find_variable(table, address, symbol))
            return false;
        *recent =
            (struct recent_variable){address, {text_intern(symbol->name), symbol->address, symbol->size}};
    }
    *symbol = recent->symbol;
    return true;
}

enum name_search image_function_address(struct image *image, const char *name, uint64_t *address)
{
    struct symtab *table = image_symtab(image);
    return table ? symtab_function_address(table, name, address) : NAME_UNCERTAIN;
}

static Dwarf_CFI *debug_frame_of(struct dwarf_file *file)
{
    bool has_frames = file && dwarf_file_size(file, SECTION_FRAME) && dwarf_file_load(file, SECTION_FRAME);
    return has_frames ? dwarf_getcfi(file->dwarf) : NULL;
}

Dwarf_CFI *image_debug_frame(struct image *image)
{
    struct debug_info *info = with_dwarf(image);
    return info ? debug_frame_of(info->own_dwarf) ?: debug_frame_of(info->separate_dwarf) : NULL;
}

bool image_cfi_row(struct image *image, uint64_t address, struct cfi_row *row)
{
    return cfi_row_read(unwind_table_cfi(image), address, row) ||
           cfi_row_read(image_debug_frame(image), address, row);
}

bool image_go_frame(struct image *image, uint64_t address, uint64_t *sp_distance, bool *outermost)
{
    struct go_table *go = image_go_table(image);
    return go && go_table_find_frame(go, address, sp_distance, outermost);
}

bool image_go_switch(struct image *image, uint64_t address, uint64_t *sp_distance, struct symbol *function)
{
    struct go_table *go = image_go_table(image);
    return go && go_table_find_switch(go, address, sp_distance) &&
           go_table_find_function(go, address, function);
}

bool image_is_go_code(struct image *image, uint64_t address)
{
    struct go_table *go = image_go_table(image);
    struct symbol function;
    return go && go_table_find_function(go, address, &function);
}
