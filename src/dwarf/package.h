/* A package of split units (.dwp), in GNU's format for DWARF 4 or in that of DWARF 5. */
#pragma once

#include "hstack/dwarf/dwarf_file.h"

bool package_has_unit(struct dwarf_file *package, uint64_t id);

/* The unit as a .dwo file in memory, for libdw, which before version 0.191 reads no package. Gives a new
 * descriptor, or -1. */
int package_extract_unit(struct dwarf_file *package, uint64_t id);
