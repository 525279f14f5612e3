/* Copies a thread's stack: as little as will do, and more once a walk has run out. */
#pragma once

#include "hstack/model/address_space.h"
#include "hstack/model/snapshot.h"

struct address_span {
    uint64_t start, end;
};

/* What to copy of one thread. All zeros is the plan to start with. */
struct stack_plan {
    size_t reach;                                    /* above sp, if more than the usual */
    struct address_span others[SNAPSHOT_RANGES - 1]; /* the stacks that a signal or a coroutine left */
};

/* The room that a copy may need. */
size_t stack_plan_size(const struct stack_plan *plan);

/* Makes the plan cover `missing`, which the frame whose sp is `frame` needed and the snapshot lacked. False
 * if it does already, or cannot. */
bool stack_plan_widen(struct stack_plan *plan, const struct snapshot *snapshot, const struct mapping *mapping,
                      uint64_t frame, uint64_t missing);

/* Fills the ranges of a snapshot that has its registers. `stack` is the mapping around sp, or empty. */
void stack_copy(pid_t tid, const struct stack_plan *plan, struct address_span stack, uint8_t *buffer,
                struct snapshot *snapshot);
