/* Checks that an address follows a call instruction, as a return address must. */
#pragma once

#include "hstack/elf/image.h"

struct preceding_call {
    enum {
        PRECEDING_NO_CALL,
        PRECEDING_UNREADABLE, /* as with a debug file that stands in for a missing program */
        PRECEDING_DIRECT_CALL,
        PRECEDING_INDIRECT_CALL,
    } kind;
    uint64_t target; /* of a direct call */
};

/* Addresses are the file's own. `image` may be NULL. */
struct preceding_call preceding_call_in_image(const struct image *image, uint64_t address);

/* For generated code, which is in no file. */
struct preceding_call preceding_call_in_memory(const struct arch *arch, struct address_space *space,
                                               uint64_t address);
