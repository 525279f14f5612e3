/* An image's sources of names and lines. Each is opened on first use. */
#pragma once

#include "go_table.h"
#include "hstack/dwarf/units.h"

/* False, and reported, once the image's file or its debug file has been overwritten in place. */
bool image_sources_are_intact(struct image *image);

/* Each is NULL if there is none, or if the sources are not intact. */
struct go_table *image_go_table(struct image *image);
struct dwarf_unit *image_find_unit(struct image *image, uint64_t address);

/* Starts to decompress the DWARF of the image's sites. A lookup waits for that. */
void image_preload(struct image *image);
bool image_is_preloading(struct image *image);
