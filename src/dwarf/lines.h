/* Looks up a unit's line table. */
#pragma once

#include "hstack/dwarf/units.h"

/* The line that gdb gives for the address. Fills in the file, the path and the line, or nothing. */
void unit_find_line(struct dwarf_unit *unit, uint64_t address, struct location *location);

/* The same for an inlined call's DW_AT_call_file and DW_AT_call_line. */
void unit_find_call_line(struct dwarf_unit *unit, Dwarf_Die *inlined_call, struct location *location);

/* Where a function that starts at `entry` has finished storing its arguments, or 0. */
uint64_t unit_find_prologue_end(struct dwarf_unit *unit, uint64_t entry, uint64_t end);

void unit_free_lines(struct dwarf_unit *unit);
