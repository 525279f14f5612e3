/* Split DWARF. Only libdw can tie a skeleton to its other half, and it opens whatever path the skeleton
 * names: a FIFO, a device, or a file outside the target's container. So the file is found and checked here,
 * and for the length of one call, the skeleton's name for it reads /proc/self/fd/N. */
#include "../symbolize/debug_file.h"
#include "die.h"
#include "hstack/base/cleanup.h"
#include "units.h"

#include <dwarf.h>

static bool has_unit(struct image *candidate, void *wanted_id)
{
    struct dwarf_file *file = dwarf_file_open(candidate, NULL);
    bool found = false;
    if (file && dwarf_file_fill(file, SECTION_INFO) && dwarf_file_fill_from(file, SECTION_ABBREV)) {
        uint8_t type;
        uint64_t id;
        for (Dwarf_CU *cu = NULL;
             !found && dwarf_get_units(file->dwarf, cu, &cu, NULL, &type, NULL, NULL) == 0;)
            found = type == DW_UT_split_compile &&
                    dwarf_cu_info(cu, NULL, NULL, NULL, NULL, &id, NULL, NULL) == 0 &&
                    id == *(const uint64_t *)wanted_id;
    }
    dwarf_file_close(file);

    /* libdw opens its own handle, which would follow this link. */
    GElf_Shdr header;
    return found && !elf_find_section(candidate->elf, ".gnu_debugaltlink", &header);
}

static struct packed_section *section_holding(struct dwarf_file *file, const char *text)
{
    for (enum dwarf_section section = SECTION_STR; section <= SECTION_LINE_STR; section++) {
        Elf_Data *data = file->sections[section].data;
        if (data && (uintptr_t)text - (uintptr_t)data->d_buf < data->d_size)
            return &file->sections[section];
    }
    return NULL;
}

static void join(struct unit *unit, struct packed_section *strings, const char *name, int fd)
{
    enum { PATH_ROOM = 32 };
    void *real_strings = strings->data->d_buf;
    size_t size = strings->data->d_size;
    AUTO_FREE char *stand_in = xcalloc(size + PATH_ROOM, 1);
    snprintf(stand_in + (name - (const char *)real_strings), PATH_ROOM, "/proc/self/fd/%d", fd);

    Dwarf_Die tree;
    section_redirect(strings, stand_in, size);
    unit->is_split =
        dwarf_cu_info(unit->root.cu, NULL, NULL, NULL, &tree, NULL, NULL, NULL) == 0 && tree.addr;
    section_redirect(strings, real_strings, size);
    if (unit->is_split)
        unit->tree = tree;
}

void unit_join_split(struct unit *unit, const struct image *image)
{
    uint8_t type;
    uint64_t id;
    if (dwarf_cu_info(unit->root.cu, NULL, &type, NULL, NULL, &id, NULL, NULL) || type != DW_UT_skeleton)
        return;
    const char *name = die_text(&unit->root, DW_AT_dwo_name) ?: die_text(&unit->root, DW_AT_GNU_dwo_name);
    struct packed_section *strings = name ? section_holding(unit->file, name) : NULL;
    if (!strings)
        return;
    struct image *split =
        debug_file_find_split(image, name, die_text(&unit->root, DW_AT_comp_dir), has_unit, &id);
    if (split) {
        join(unit, strings, name, split->fd);
        image_close(split);
    }
}
