/* Split DWARF: a skeleton unit in the program, and the rest of the unit in a .dwo file. */
#pragma once

#include "hstack/dwarf/units.h"

/* If the unit is a skeleton, finds its .dwo file, and sets `tree` and `is_split`. */
void unit_link_split(struct dwarf_unit *unit, const struct image *image,
                     const struct dwarf_file_finder *finder);
