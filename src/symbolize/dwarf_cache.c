/* Keeps the subprograms and the pc_infos that have been read from an image. */
#include "hstack/symbolize/dwarf_cache.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/table.h"
#include "hstack/symbolize/debug_info.h"
#include "sources.h"

#include <dwarf.h>

struct cached_subprogram {
    const void *key; /* the `addr` of its DIE */
    struct subprogram *function;
};

struct cached_pc_info {
    uint64_t key; /* the address */
    struct pc_info *info;
};

struct dwarf_cache {
    TABLE(struct cached_subprogram) subprograms;
    TABLE(struct cached_pc_info) pc_infos;
};

static void release_cache(void *data)
{
    struct dwarf_cache *cache = data;
    VECTOR_FOR_EACH (row, &cache->pc_infos)
        pc_info_free(row->info);
    VECTOR_FOR_EACH (row, &cache->subprograms)
        subprogram_free(row->function);
    TABLE_FREE(&cache->pc_infos);
    TABLE_FREE(&cache->subprograms);
}

static struct dwarf_cache *cache_of(struct image *image)
{
    static const struct image_cache_type type = {sizeof(struct dwarf_cache), release_cache};
    return image_cache(image, &type);
}

struct subprogram *image_subprogram(struct image *image, uint64_t address)
{
    struct dwarf_unit *unit = image_find_unit(image, address);
    Dwarf_Die die;
    if (!unit || !unit_find_function(unit, address, &die))
        return NULL;
    struct cached_subprogram *row = TABLE_ROW(&cache_of(image)->subprograms, die.addr);
    if (!row->function)
        row->function = subprogram_new(image, unit, &die);
    return row->function;
}

const struct pc_info *image_pc_info(struct image *image, uint64_t address)
{
    struct dwarf_cache *cache = cache_of(image);
    const struct cached_pc_info *known = TABLE_FIND(&cache->pc_infos, address);
    if (known)
        return known->info;
    struct subprogram *function = image_subprogram(image, address);
    struct pc_info *info = function ? pc_info_new(function, address) : NULL;
    TABLE_ROW(&cache->pc_infos, address)->info = info;
    return info;
}

/* clang names a register as the frame base. That is right only where the CFA is as the prologue left it. */
bool frame_base_is_valid(const struct pc_info *info)
{
    if (info->frame_base.count && info->frame_base.operations[0].atom == DW_OP_call_frame_cfa)
        return true;
    struct image *image = info->function->image;
    CLEANUP(cfi_row_free) struct cfi_row here = {0};
    CLEANUP(cfi_row_free) struct cfi_row in_body = {0};
    return image_cfi_row(image, info->address, &here) && here.cfa_register != CFI_NO_REGISTER &&
           image_cfi_row(image, pc_info_prologue_end(info), &in_body) &&
           here.cfa_register == in_body.cfa_register && here.cfa_offset == in_body.cfa_offset;
}
