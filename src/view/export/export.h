/* What the views for other tools share. */
#pragma once

#include "hstack/analysis/filter.h"

/* What the weights of snapshots mean. */
struct measure {
    const char *name; /* "wall-clock", "cpu-clock", or the sampled event */
    bool is_time;     /* nanoseconds */
    bool counts;      /* they mean nothing, as in a single snapshot: each counts as 1 */
};

struct measure measure_of(const struct profile *profile, enum state_filter states);

static inline uint64_t measure_sample(struct measure measure, const struct sample *sample)
{
    return measure.counts ? 1 : sample->weight;
}

/* The stacks of the admitted tallies, innermost first, with each call as a number of the view's choosing. */
struct numbered_stacks {
    struct numbered_stack {
        uint32_t *numbers;
        size_t depth; /* at least 1 */
    } * by_trace;
    size_t count;
};

/* `call` may be a placeholder. */
typedef uint32_t call_numberer(void *context, const struct call *call);

struct numbered_stacks numbered_stacks_collect(const struct profile *profile, enum state_filter states,
                                               call_numberer *number, void *context);
void numbered_stacks_free(struct numbered_stacks *stacks);
