/* One step from a frame to its caller, by the image's call frame information. */
#pragma once

#include "hstack/dwarf/cfi_row.h"
#include "hstack/elf/image.h"

struct cfi_step {
    const struct registers *callee;
    bool (*read_word)(struct cfi_step *step, uint64_t address, uint64_t *word);

    struct registers caller;
    bool is_signal_frame; /* the caller was interrupted, and all of its registers were saved */
    bool is_outermost;
};

/* False if no FDE covers `address`, or its rules need something that is unknown. */
typedef bool cfi_stepper(struct image *image, uint64_t address, struct cfi_step *step);

/* Whether the row is well formed, and has no DWARF expression. Check this before libunwind reads it. */
bool cfi_is_safe_for_libunwind(const struct cfi_row *row, const struct arch *arch);

/* libunwind reads the rows without expressions in the indexed .eh_frame of native code. libdw reads the rest:
 * expressions, 32-bit code, static programs, which lack the index, and .debug_frame. */
cfi_stepper cfi_step_with_libunwind, cfi_step_with_eh_frame, cfi_step_with_debug_frame;
