/* Finds the .dwp or .dwo file that has a skeleton unit's id. */
#include "split_unit.h"

#include "die.h"
#include "hstack/base/cleanup.h"
#include "libdw_internals.h"
#include "package.h"

#include <dwarf.h>

static bool has_unit(struct image *candidate, void *wanted_id)
{
    struct dwarf_file *file = dwarf_file_open(candidate, NULL);
    bool found = false;
    if (file && dwarf_file_load(file, SECTION_INFO) && dwarf_file_load_from(file, SECTION_ABBREV)) {
        uint8_t type;
        uint64_t id;
        for (Dwarf_CU *cu = NULL;
             !found && dwarf_get_units(file->dwarf, cu, &cu, NULL, &type, NULL, NULL) == 0;)
            found = type == DW_UT_split_compile &&
                    dwarf_cu_info(cu, NULL, NULL, NULL, NULL, &id, NULL, NULL) == 0 &&
                    id == *(const uint64_t *)wanted_id;
    }
    dwarf_file_close(file);
    return found && !libdw_would_open_other_files(candidate->elf);
}

static bool is_package_of_unit(struct image *candidate, void *wanted_id)
{
    struct dwarf_file *file = dwarf_file_open(candidate, NULL);
    bool found = file && package_has_unit(file, *(const uint64_t *)wanted_id);
    dwarf_file_close(file);
    return found;
}

static int extract_from_package(const struct image *image, const struct dwarf_file_finder *finder,
                                struct split_package *package, uint64_t id)
{
    if (!package->image && (package->image = finder->find_package(image, is_package_of_unit, &id)))
        package->file = dwarf_file_open(package->image, image->module);
    return package->file && image_is_intact(package->image) ? package_extract_unit(package->file, id) : -1;
}

void unit_link_split(struct dwarf_unit *unit, const struct image *image,
                     const struct dwarf_file_finder *finder, struct split_package *package)
{
    uint8_t type;
    uint64_t id;
    if (dwarf_cu_info(unit->root.cu, NULL, &type, NULL, NULL, &id, NULL, NULL) || type != DW_UT_skeleton)
        return;
    const char *name = die_text(&unit->root, DW_AT_dwo_name) ?: die_text(&unit->root, DW_AT_GNU_dwo_name);
    if (!name)
        return;
    AUTO_CLOSE int extracted = extract_from_package(image, finder, package, id);
    struct image *dwo =
        extracted < 0 ? finder->find_split(image, name, die_text(&unit->root, DW_AT_comp_dir), has_unit, &id)
                      : NULL;
    int fd = dwo ? dwo->fd : extracted;
    Dwarf_Die split_root;
    if (fd >= 0 && libdw_link_split_unit(unit->file, &unit->root, name, fd, &split_root)) {
        unit->tree = split_root;
        unit->is_split = true;
    } else if (fd >= 0) {
        module_report(image->module, "its split debug information is damaged");
    }
    image_close(dwo);
}

void split_package_close(struct split_package *package)
{
    dwarf_file_close(package->file);
    image_close(package->image);
}
