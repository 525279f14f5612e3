/* A part of a run as a profile of its own: for --from and --to, for -I on a file, and for a capture. */
#pragma once

#include "hstack/model/profile.h"

/* Since the start of the run: from, and up to but without. */
struct time_range {
    uint64_t from, to;
};

/* Fills an empty profile with the samples of the whole's timelines that start in the range, and with just the
 * threads, stacks and modules that they need. Its listeners are called. Its times start at 0, and its usage
 * comes from the samples. The whole and its images must outlive it. */
void part_fill(struct profile *part, const struct profile *whole, struct time_range range);
