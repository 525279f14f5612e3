/* From a snapshot to a trace. */
#pragma once

#include "hstack/model/frame_state.h"
#include "hstack/symbolize/code_map.h"

enum { UNWIND_DEPTH_LIMIT = 1 << 20 };

/* The result of one walk. Reuse it, to reuse its memory; all zeros is a valid initial value. */
struct walk {
    bool keeps_states; /* set this to get `states` */

    VECTOR(struct frame) frames;
    struct frame_states states; /* one for each frame */
    enum trace_end end;
    uint64_t missing_address; /* TRACE_COPY_ENDED: the address that was not in the copy */
    uint64_t outermost_sp;
};

void unwind(struct code_map *map, const struct snapshot *snapshot, struct walk *walk);

void walk_free(struct walk *walk);
