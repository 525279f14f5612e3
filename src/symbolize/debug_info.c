#include "debug_file.h"
#include "hstack/base/text.h"
#include "sources.h"

struct debug_info *image_debug_info(struct image *image)
{
    if (!image->debug_info)
        image->debug_info = NEW(struct debug_info, 0);
    struct debug_info *info = image->debug_info;
    if (image_is_intact(image) && (!info->debug_file || image_is_intact(info->debug_file)))
        return info;
    module_report(image->module, "it, or its debug file, was overwritten during the run");
    return NULL;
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
    return symtab_new(image, lists, ARRAY_SIZE(lists));
}

static struct symtab *image_symtab(struct image *image)
{
    struct debug_info *info = image_debug_info(image);
    if (info && !info->symtab)
        info->symtab = open_symtab(image, info);
    return info ? info->symtab : NULL;
}

struct go_table *image_go_table(struct image *image)
{
    struct debug_info *info = image->debug_info;
    if (info && info->tried_go && !info->go)
        return NULL;
    info = image_debug_info(image);
    if (info && !info->tried_go) {
        info->tried_go = true;
        info->go = go_table_open(image);
    }
    return info ? info->go : NULL;
}

static struct debug_info *with_dwarf(struct image *image)
{
    struct debug_info *info = image_debug_info(image);
    if (info && !info->tried_dwarf) {
        info->tried_dwarf = true;
        if (has_units(image) || has_section(image->elf, ".debug_frame"))
            info->own_dwarf = dwarf_file_open(image, image->module);
        if (!has_units(image) && debug_file_of(image, info))
            info->separate_dwarf = dwarf_file_open(info->debug_file, image->module);
    }
    return info;
}

struct unit *image_find_unit(struct image *image, uint64_t address)
{
    struct debug_info *info = with_dwarf(image);
    if (!info)
        return NULL;
    if (!info->units && info->separate_dwarf)
        info->units = units_new(image, info->debug_file, info->separate_dwarf);
    else if (!info->units && info->own_dwarf)
        info->units = units_new(image, image, info->own_dwarf);
    return info->units ? units_find(info->units, address) : NULL;
}

bool image_find_function(struct image *image, uint64_t address, struct symbol *symbol)
{
    struct symtab *table = image_symtab(image);
    if (!table)
        return false;
    if (plt_find_stub(image, table, address, symbol) || symtab_find_function(table, address, symbol))
        return true;
    struct go_table *go = image_go_table(image);
    return go && go_table_find_function(go, address, symbol);
}

bool image_find_variable(struct image *image, uint64_t address, struct symbol *symbol)
{
    struct debug_info *info = image->debug_info ?: image_debug_info(image);
    struct recent_variable *recent =
        info ? &info->recent_variables[address % ARRAY_SIZE(info->recent_variables)] : NULL;
    if (!recent || !recent->symbol.name || recent->address != address) {
        struct symtab *table = recent ? image_symtab(image) : NULL;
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

static Dwarf_CFI *frames_of(struct dwarf_file *file)
{
    bool has_frames = file && dwarf_file_size(file, SECTION_FRAME) && dwarf_file_fill(file, SECTION_FRAME);
    return has_frames ? dwarf_getcfi(file->dwarf) : NULL;
}

Dwarf_CFI *image_debug_frame(struct image *image)
{
    struct debug_info *info = with_dwarf(image);
    return info ? frames_of(info->own_dwarf) ?: frames_of(info->separate_dwarf) : NULL;
}

bool image_go_frame(struct image *image, uint64_t address, uint64_t *sp_distance, bool *outermost)
{
    struct go_table *go = image_go_table(image);
    return go && go_table_find_frame(go, address, sp_distance, outermost);
}

bool image_is_go_code(struct image *image, uint64_t address)
{
    struct go_table *go = image_go_table(image);
    struct symbol function;
    return go && go_table_find_function(go, address, &function);
}

void debug_info_free(struct debug_info *info)
{
    if (!info)
        return;
    places_free(info->places);
    functions_free(info->functions);
    free(info->go);
    units_free(info->units);
    dwarf_file_close(info->own_dwarf);
    dwarf_file_close(info->separate_dwarf);
    symtab_free(info->symtab);
    elf_end(info->embedded);
    free(info->embedded_bytes);
    image_close(info->debug_file);
    free(info);
}
