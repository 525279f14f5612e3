/* Finds the FDE for an address: through .eh_frame_hdr, or else by a scan of .eh_frame. */
#include "hstack/dwarf/unwind_table.h"

#include "hstack/base/search.h"

#include <dwarf.h>

/* The encoding of addresses that every linker uses in .eh_frame_hdr, and nearly every one in .eh_frame. */
enum { INDEX_ENCODING = DW_EH_PE_datarel | DW_EH_PE_sdata4, INDEX_HEADER_SIZE = 12 };

struct fde_range {
    uint64_t start, end;
    uint64_t entry; /* the address of the FDE's initial_location field */
};

struct unwind_table {
    Dwarf_CFI *cfi;
    bool cfi_opened;

    /* Only for files without an index, such as static programs. */
    VECTOR(struct fde_range) ranges;
    bool scanned;
};

static void release_table(void *data)
{
    struct unwind_table *table = data;
    if (table->cfi)
        dwarf_cfi_end(table->cfi);
    VECTOR_FREE(&table->ranges);
}

static struct unwind_table *table_of(struct image *image)
{
    static const struct image_cache_type type = {sizeof(struct unwind_table), release_table};
    return image_cache(image, &type);
}

Dwarf_CFI *unwind_table_cfi(struct image *image)
{
    struct unwind_table *table = table_of(image);
    if (!table->cfi_opened)
        table->cfi = dwarf_getcfi_elf(image->elf);
    table->cfi_opened = true;
    return table->cfi;
}

static int32_t int32_at(const uint8_t *bytes)
{
    int32_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

bool unwind_table_index(struct image *image, uint64_t *header, uint64_t *entries, size_t *count)
{
    const GElf_Phdr *segment = image_segment(image, PT_GNU_EH_FRAME);
    size_t size;
    const uint8_t *bytes = segment ? image_bytes(image, segment->p_vaddr, &size) : NULL;
    if (!bytes || size < INDEX_HEADER_SIZE || bytes[0] != 1 || (bytes[1] & 7) != DW_EH_PE_udata4 ||
        bytes[2] != DW_EH_PE_udata4 || bytes[3] != INDEX_ENCODING)
        return false;
    *header = segment->p_vaddr;
    *entries = segment->p_vaddr + INDEX_HEADER_SIZE;
    *count = (uint32_t)int32_at(bytes + 8);
    return *count > 0 && *count <= (size - INDEX_HEADER_SIZE) / 8;
}

/* `field` holds an FDE's initial_location, relative to the field itself, and then its address_range. */
static struct fde_range range_at(const uint8_t *field, uint64_t field_address)
{
    uint64_t start = field_address + (uint64_t)int32_at(field);
    return (struct fde_range){start, start + (uint32_t)int32_at(field + 4), field_address};
}

static bool search_index(struct image *image, uint64_t header, uint64_t entries, size_t count,
                         uint64_t address, struct fde_range *range)
{
    size_t size;
    const uint8_t *index = image_bytes(image, entries, &size);
    size_t after = SEARCH_FIRST(count, i, header + (uint64_t)int32_at(index + 8 * i) > address);
    if (after == 0)
        return false;
    const uint8_t *pair = index + 8 * (after - 1);
    uint64_t field_address = header + (uint64_t)int32_at(pair + 4) + 8;
    const uint8_t *field = image_bytes(image, field_address, &size);
    if (!field || size < 8)
        return false;
    *range = range_at(field, field_address);
    /* In any other encoding, the FDE would disagree with the index. */
    return range->start == header + (uint64_t)int32_at(pair);
}

static int compare_ranges(const void *a, const void *b)
{
    return COMPARE(((const struct fde_range *)a)->start, ((const struct fde_range *)b)->start);
}

static void scan_fdes(struct image *image, struct unwind_table *table)
{
    GElf_Shdr header;
    Elf_Scn *section = elf_find_section(image->elf, ".eh_frame", &header);
    Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
    const unsigned char *identity = (const unsigned char *)elf_getident(image->elf, NULL);
    table->scanned = true;
    if (!data || !data->d_buf)
        return;

    bool is_pcrel_sdata4 = false;
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off offset = 0, next; dwarf_next_cfi(identity, data, true, offset, &next, &entry) == 0;
         offset = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            /* 'R', the encoding of addresses, is the last letter that has data. */
            size_t size = entry.cie.augmentation_data_size;
            is_pcrel_sdata4 = size && strchr(entry.cie.augmentation, 'R') &&
                              entry.cie.augmentation_data[size - 1] == (DW_EH_PE_pcrel | DW_EH_PE_sdata4);
        } else if (is_pcrel_sdata4 && entry.fde.end - entry.fde.start >= 8) {
            uint64_t field_address =
                header.sh_addr + (uint64_t)(entry.fde.start - (const uint8_t *)data->d_buf);
            VECTOR_PUSH(&table->ranges, range_at(entry.fde.start, field_address));
        }
    }
    VECTOR_SORT(&table->ranges, compare_ranges);
}

static int compare_address_with_range(const void *key, const void *element)
{
    const struct fde_range *range = element;
    uint64_t address = *(const uint64_t *)key;
    return address < range->start ? -1 : address >= range->end;
}

static bool search_fdes(struct image *image, uint64_t address, struct fde_range *range)
{
    struct unwind_table *table = table_of(image);
    if (!table->scanned)
        scan_fdes(image, table);
    const struct fde_range *found = !table->ranges.count
                                        ? NULL
                                        : bsearch(&address, table->ranges.items, table->ranges.count,
                                                  sizeof *found, compare_address_with_range);
    if (found)
        *range = *found;
    return found;
}

static bool find_range(struct image *image, uint64_t address, struct fde_range *range)
{
    uint64_t header, entries;
    size_t count;
    bool found = unwind_table_index(image, &header, &entries, &count)
                     ? search_index(image, header, entries, count, address, range)
                     : search_fdes(image, address, range);
    return found && compare_address_with_range(&address, range) == 0;
}

bool unwind_table_function(struct image *image, uint64_t address, uint64_t *start, uint64_t *end)
{
    struct fde_range range;
    if (!find_range(image, address, &range))
        return false;
    *start = range.start;
    *end = range.end;
    return true;
}

bool unwind_table_function_before(struct image *image, uint64_t address, uint64_t *start, uint64_t *end)
{
    struct fde_range own, before = {0};
    uint64_t header, entries;
    size_t count, size;
    if (!find_range(image, address, &own))
        return false;
    if (unwind_table_index(image, &header, &entries, &count)) {
        const uint8_t *index = image_bytes(image, entries, &size);
        for (size_t i = 0; i < count; i++) {
            uint64_t entry = header + (uint64_t)int32_at(index + 8 * i + 4) + 8;
            if (entry < own.entry && entry > before.entry)
                before = (struct fde_range){header + (uint64_t)int32_at(index + 8 * i), .entry = entry};
        }
    } else {
        VECTOR_FOR_EACH (range, &table_of(image)->ranges)
            if (range->entry < own.entry && range->entry > before.entry)
                before = *range;
    }
    return before.entry && unwind_table_function(image, before.start, start, end);
}
