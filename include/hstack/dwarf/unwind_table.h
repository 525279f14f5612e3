/* The index of an image's .eh_frame: which function covers an address. */
#pragma once

#include "hstack/elf/image.h"

#include <elfutils/libdw.h>

/* The function that has an entry covering `address`. Works on stripped files. */
bool unwind_table_function(struct image *image, uint64_t address, uint64_t *start, uint64_t *end);

/* The function whose entry comes just before that one. Compilers put a cold part's right after its owner's.
 */
bool unwind_table_function_before(struct image *image, uint64_t address, uint64_t *start, uint64_t *end);

/* The search table of .eh_frame_hdr, if there is one in the usual encoding: pairs of 32-bit offsets from
 * `header`, the first of them at `entries`. */
bool unwind_table_index(struct image *image, uint64_t *header, uint64_t *entries, size_t *count);

/* libdw's reading of .eh_frame, or NULL. */
Dwarf_CFI *unwind_table_cfi(struct image *image);

/* Names the addresses that share one set of rules. Only a name: libdw's `start` may lie too early. */
struct unwind_row {
    uint64_t start, end;
};

/* Where unwind/ keeps what it has learnt of a row: NULL at first, later one allocation that the table frees.
 */
struct unwind_rule **unwind_table_rule(struct image *image, struct unwind_row row);

void unwind_table_free(struct unwind_table *table);
