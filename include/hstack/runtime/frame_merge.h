/* A thread's native frames, and the stack that results once an interpreter has put its own among them. */
#pragma once

#include "hstack/model/trace.h"

#define NOT_NATIVE SIZE_MAX

struct merged_frame {
    struct frame frame;
    size_t native; /* its index among the native frames, or NOT_NATIVE */
};

struct frame_merge {
    const struct frame *natives;
    const uint64_t *sps; /* one for each native frame; only needed with a copy */
    size_t count;
    const void *heap_copy; /* made by the runtime's plan at the moment of the snapshot; or NULL */

    enum trace_end end;                 /* of the native frames at first, and then of the result */
    VECTOR(struct merged_frame) frames; /* it stays empty if the native frames are the result */
};
