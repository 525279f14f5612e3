/* An image's subprograms and parameters, by address. Each is read on first use, and lasts as long as the
 * image. */
#pragma once

#include "hstack/dwarf/pc_info.h"

/* Each is NULL where DWARF describes no function. */
struct subprogram *image_subprogram(struct image *image, uint64_t address);
const struct pc_info *image_pc_info(struct image *image, uint64_t address);

/* False where DW_AT_frame_base gives a wrong address, as it may in a prologue or an epilogue. */
bool frame_base_is_valid(const struct pc_info *info);
