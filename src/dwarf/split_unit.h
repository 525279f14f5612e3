/* Split DWARF: a skeleton unit in the program, and the rest of the unit in a .dwo or .dwp file. */
#pragma once

#include "hstack/dwarf/units.h"

/* An image's .dwp file, once it has been found. */
struct split_package {
    struct image *image;
    struct dwarf_file *file;
};

/* If the unit is a skeleton, finds the rest of it, and sets `tree` and `is_split`. */
void unit_link_split(struct dwarf_unit *unit, const struct image *image,
                     const struct dwarf_file_finder *finder, struct split_package *package);

void split_package_close(struct split_package *package);
