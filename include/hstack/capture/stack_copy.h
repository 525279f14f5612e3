/* Copies a thread's stack: as little as will do, and more once a walk has run out. */
#pragma once

#include "hstack/capture/stack_pieces.h"
#include "hstack/model/address_space.h"

enum { USUAL_REACH = 64 << 10, MOST_KNOWN_FRAMES = 24 };

/* What to copy of one thread. All zeros is the plan to start with. */
struct stack_plan {
    size_t reach;                                    /* above sp, if more than the usual */
    struct address_span others[SNAPSHOT_RANGES - 1]; /* the stacks that a signal or a coroutine left */
    bool has_huge_frame;                             /* too big for `reach` */
    bool copies_all; /* the unwinder has needed more than a sparse copy held */

    /* Where the unwinder last found return addresses beyond the usual copy. They stand in for a walk in place
     * where libunwind cannot make one, as in a program without .eh_frame_hdr. */
    uint64_t known_frames[MOST_KNOWN_FRAMES];
    unsigned known_frame_count;
};

/* Whether the stack may be too big to copy quickly. */
bool stack_plan_is_big(const struct stack_plan *plan);

/* The room that a copy may need. The buffer must be aligned for a pointer. */
size_t stack_plan_size(const struct stack_plan *plan);

/* Makes the plan cover `missing`, which the frame whose sp is `frame` needed and the snapshot lacked. False
 * if it does already, or cannot. */
bool stack_plan_widen(struct stack_plan *plan, const struct snapshot *snapshot, const struct mapping *mapping,
                      uint64_t frame, uint64_t missing);

/* Fills the ranges of a snapshot that has its registers. `stack` is the mapping around sp, or empty. */
void stack_copy(pid_t tid, const struct stack_plan *plan, struct address_span stack, uint8_t *buffer,
                struct snapshot *snapshot);

/* Adds the pieces that hold the frames. False if it could not find them all. */
typedef bool frame_finder(struct stack_pieces *pieces, void *context);

/* As stack_copy, but where that would be slow, it copies only the innermost frames and what `find` adds. */
void stack_copy_sparse(pid_t tid, const struct stack_plan *plan, struct address_span stack, uint8_t *buffer,
                       struct snapshot *snapshot, frame_finder *find, void *context);

/* The same for a thread that the caller holds in a ptrace stop: a big stack is walked in place. */
void stack_copy_held(pid_t tid, const struct stack_plan *plan, struct mapping_spans mappings, uint8_t *buffer,
                     struct snapshot *snapshot);
