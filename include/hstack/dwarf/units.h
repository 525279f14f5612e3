/* The compilation units of an image's DWARF, each loaded when an address first falls in it. */
#pragma once

#include "hstack/dwarf/dwarf_file.h"
#include "hstack/elf/range_table.h"

struct dwarf_unit {
    struct dwarf_file *file;
    Dwarf *own_handle; /* a libdw handle for this unit alone, or NULL */
    Dwarf_Die root;    /* has the line table */
    Dwarf_Die tree; /* has the functions: the same as `root`, or the root of the split unit in a .dwo file */
    bool is_split;
    uint64_t first_code; /* the image's lowest address of code */
    struct range_table functions;
    struct line_table *lines; /* NULL until it is needed */
};

/* How to find the other files that DWARF names. Each function gives a new image, or NULL. */
struct dwarf_file_finder {
    /* The file that the .gnu_debugaltlink or .debug_sup of `owner` names, as dwz writes it. */
    struct image *(*find_supplementary)(const struct image *image, const struct image *owner);
    /* A .dwo file for which `matches` is true. */
    struct image *(*find_split)(const struct image *image, const char *name, const char *build_folder,
                                bool (*matches)(struct image *candidate, void *context), void *context);
    /* The same for a .dwp file. */
    struct image *(*find_package)(const struct image *image,
                                  bool (*matches)(struct image *candidate, void *context), void *context);
};

struct unit_index;

/* `file` is the DWARF of `owner`, which is the image or its debug file. All must outlive the result. */
struct unit_index *unit_index_new(struct image *image, const struct image *owner, struct dwarf_file *file,
                                  const struct dwarf_file_finder *finder);
void unit_index_free(struct unit_index *units);

/* Starts to decompress what the sites seen so far will need, on another thread. */
void unit_index_preload(struct unit_index *units);

/* NULL if no unit covers the address. */
struct dwarf_unit *unit_index_find(struct unit_index *units, uint64_t address);

/* The subprogram whose code covers the address. */
bool unit_find_function(struct dwarf_unit *unit, uint64_t address, Dwarf_Die *function);
