/* The index of an image's .eh_frame: which function covers an address. */
#pragma once

#include "hstack/elf/image.h"

#include <elfutils/libdw.h>

/* The range of the FDE that covers `address`. Works on stripped files. */
bool unwind_table_function(struct image *image, uint64_t address, uint64_t *start, uint64_t *end);

/* The range of the FDE stored just before that one. For a cold part, that is the rest of its function. */
bool unwind_table_function_before(struct image *image, uint64_t address, uint64_t *start, uint64_t *end);

/* The search table of .eh_frame_hdr, if there is one in the usual encoding: pairs of 32-bit offsets from
 * `header`, the first of them at `entries`. */
bool unwind_table_index(struct image *image, uint64_t *header, uint64_t *entries, size_t *count);

/* libdw's handle for .eh_frame, or NULL. */
Dwarf_CFI *unwind_table_cfi(struct image *image);
