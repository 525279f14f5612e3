/* The compilation units of an image's DWARF, each loaded when an address first falls in it. */
#pragma once

#include "dwarf_file.h"
#include "hstack/elf/range_table.h"

#include <uthash.h>

struct unit {
    uint64_t offset;
    bool is_usable;
    struct dwarf_file *file;
    Dwarf *lone_handle;
    Dwarf_Die root; /* owns the line table */
    Dwarf_Die tree; /* owns the functions: the root, or its other half in a .dwo file */
    bool is_split, has_lines;
    struct range_table functions;
    UT_hash_handle hh;
};

struct units;

/* `file` is the DWARF of `owner`, which is the image or its debug file. All must outlive the result. */
struct units *units_new(struct image *image, const struct image *owner, struct dwarf_file *file);
void units_free(struct units *units);

/* NULL if none covers the address. */
struct unit *units_find(struct units *units, uint64_t address);

/* The subprogram whose code covers the address. */
bool unit_find_function(struct unit *unit, uint64_t address, Dwarf_Die *function);

/* Finds a skeleton's .dwo file, and sets `tree` if it can. */
void unit_join_split(struct unit *unit, const struct image *image);

/* The line that gdb gives for the address. Fills in the file, the path and the line, or nothing. */
void unit_find_line(struct unit *unit, uint64_t address, struct location *location);

/* The same for the place from which an inlined call was made. */
void unit_find_call_line(struct unit *unit, Dwarf_Die *inlined_call, struct location *location);

/* Where a function that starts at `entry` has finished storing its arguments, or 0. */
uint64_t unit_find_prologue_end(struct unit *unit, uint64_t entry, uint64_t end);
