/* The functions that an address of an image lies in. */
#pragma once

#include "hstack/elf/image.h"

/* Appends at least one location: inlined calls first, the function that holds them last. Names are as the
 * file has them, mangled too. Returns where the function starts, or 0. */
uint64_t image_locate(struct image *image, uint64_t address, location_list *locations);
