/* One step from a frame to its caller, by the image's call frame information. */
#pragma once

#include "hstack/dwarf/unwind_table.h"

struct cfi_step {
    const struct registers *callee;
    bool (*read_word)(struct cfi_step *step, uint64_t address, uint64_t *word);

    struct registers caller;
    bool is_signal_frame; /* the caller was interrupted, and all of its registers were saved */
    bool is_outermost;
};

/* False if no entry covers `address`, or the entry needs something that is unknown. */
typedef bool cfi_stepper(struct image *image, uint64_t address, struct cfi_step *step);

/* Whether .eh_frame has a well-formed entry for `address`, whose rules are all a register plus an offset. */
bool cfi_is_plain(struct image *image, uint64_t address, struct unwind_row *row);

/* libunwind reads the plain entries in the indexed .eh_frame of native code. libdw reads the rest:
 * expressions, 32-bit code, static programs, which lack the index, and .debug_frame. */
cfi_stepper cfi_step_with_libunwind, cfi_step_with_eh_frame, cfi_step_with_debug_frame;
