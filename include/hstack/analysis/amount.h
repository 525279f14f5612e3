/* How much of a profile something is, and how sure that figure is. */
#pragma once

#include "hstack/analysis/filter.h"

struct amount {
    uint64_t count;  /* snapshots */
    uint64_t weight; /* nanoseconds, or events */
};

static inline struct amount tally_amount(const struct tally *tally)
{
    return (struct amount){tally->count, tally->weight};
}

static inline void amount_add(struct amount *sum, struct amount more)
{
    sum->count += more.count;
    sum->weight += more.weight;
}

/* For sorting: the larger one first. */
static inline int amount_order(struct amount a, struct amount b)
{
    return a.weight != b.weight ? COMPARE(b.weight, a.weight) : COMPARE(b.count, a.count);
}

struct amount profile_amount(const struct profile *profile, enum state_filter states);

/* In percent: by weight, or by count where nothing has a weight. */
double amount_share(struct amount part, struct amount whole);

/* In points: 19 times in 20, the true share is no further than this from the one measured. */
double amount_margin(struct amount part, struct amount whole);

/* In points: chance alone may explain a change of share that is no larger than this. */
double amount_change_margin(struct amount before, struct amount all_before, struct amount after,
                            struct amount all_after);

struct change {
    double points, margin;
    bool is_real; /* larger than its margin */
};

struct change amount_change(struct amount before, struct amount all_before, struct amount after,
                            struct amount all_after);
