/* The function and the inlined calls that an address of a unit lies in. */
#pragma once

#include "hstack/dwarf/units.h"

typedef VECTOR(Dwarf_Die) die_list;

/* The subprogram, then its inlined calls from the outermost in. The caller frees the list. */
die_list unit_find_scopes(struct dwarf_unit *unit, uint64_t address);

/* Appends at least one location. `symbol` is the name of the ELF symbol that covers the address, or NULL. */
void unit_locate(struct dwarf_unit *unit, uint64_t address, const char *symbol, location_list *locations);
