/* The table that Go's runtime takes its own stack traces from (.gopclntab), as of Go 1.16 and later.
 * Stripping leaves it in place. */
#pragma once

#include "hstack/elf/image.h"
#include "hstack/elf/symbol.h"

struct go_table;

/* One allocation, or NULL if the image has no such table. A layout that is unknown is reported. */
struct go_table *go_table_open(const struct image *image);

bool go_table_find_function(const struct go_table *table, uint64_t address, struct symbol *symbol);
bool go_table_find_frame(const struct go_table *table, uint64_t address, uint64_t *sp_distance,
                         bool *outermost);

/* For a function that may switch stacks, which go_table_find_frame leaves out. */
bool go_table_find_switch(const struct go_table *table, uint64_t address, uint64_t *sp_distance);

/* Appends the address's locations. False, and appends nothing, outside Go's functions, and in an inlined call
 * that the table cannot name. */
bool go_table_locate(const struct go_table *table, uint64_t address, location_list *locations);
