/* One thread's samples in order of time, with equal neighbours merged. */
#pragma once

#include "hstack/base/vector.h"

#include <stdbool.h>

/* What the scheduler's counts say of the time between a thread's previous sample and this one. Recordings
 * store these numbers. */
enum sample_link {
    LINK_UNKNOWN = 0,
    LINK_UNMOVED = 1,      /* it did not run */
    LINK_NO_SLEEP = 2,     /* it ran, and did not go to sleep */
    LINK_FELL_ASLEEP = 3,  /* once, and the sample shows where */
    LINK_UNSEEN_SLEEP = 4, /* it may have slept in a place that no sample shows */
    LINK_COUNT
};

/* Samples of one tally, weight and link, each of which starts where the one before ends. */
struct sample_run {
    const struct tally *tally;
    uint64_t time;   /* of the first */
    uint64_t weight; /* of each */
    uint32_t count;
    enum sample_link link;
};

typedef VECTOR(struct sample_run) sample_runs;

/* A timeline of samples by event has no merged runs, as its weights are not times. */
void timeline_add(sample_runs *timeline, struct sample_run sample, bool may_merge);

/* Drops the runs that end before `time`, but for the last `least_kept`. Returns how many it dropped. */
size_t timeline_forget(sample_runs *timeline, uint64_t time, size_t least_kept);

/* For samples by time. */
static inline uint64_t sample_run_end(const struct sample_run *run)
{
    return run->time + run->count * run->weight;
}

/* Appends to `part` the samples that start from `from` up to `to`. */
void timeline_cut(const sample_runs *whole, uint64_t from, uint64_t to, sample_runs *part);
