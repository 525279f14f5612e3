/* What the weights in an export stand for: time, events, or nothing. */
#pragma once

#include "hstack/analysis/filter.h"

struct measure {
    const char *name; /* "wall-clock", "cpu-clock", or the sampled event */
    bool is_time;     /* nanoseconds */
    bool counts;      /* there are no weights, as in a single snapshot: each sample counts as 1 */
};

struct measure measure_of(const struct profile *profile, enum state_filter states);

static inline uint64_t measure_sample(struct measure measure, const struct sample *sample)
{
    return measure.counts ? 1 : sample->weight;
}
