/* The table that Go's runtime takes its own stack traces from (.gopclntab), as of Go 1.16 and later.
 * Stripping leaves it in place. */
#pragma once

#include "hstack/dwarf/scopes.h"
#include "hstack/symbolize/debug_info.h"

struct go_table;

/* One allocation, or NULL if the image has no such table. */
struct go_table *go_table_open(const struct image *image);

bool go_table_find_function(const struct go_table *table, uint64_t address, struct symbol *symbol);
bool go_table_find_frame(const struct go_table *table, uint64_t address, uint64_t *sp_distance,
                         bool *outermost);

/* Appends as image_locate does, or nothing. */
bool go_table_locate(const struct go_table *table, uint64_t address, location_list *locations);
