/* An amount of samples, its share of a profile, and the margin of error of that share. */
#pragma once

#include "hstack/analysis/filter.h"

struct amount {
    uint64_t count;  /* snapshots */
    uint64_t weight; /* nanoseconds, or events */
    double weight_squares;
};

static inline struct amount tally_amount(const struct tally *tally)
{
    return (struct amount){tally->count, tally->weight, tally->weight_squares};
}

static inline void amount_add(struct amount *sum, struct amount more)
{
    sum->count += more.count;
    sum->weight += more.weight;
    sum->weight_squares += more.weight_squares;
}

/* For sorting: the larger one first. */
static inline int amount_order(struct amount a, struct amount b)
{
    return a.weight != b.weight ? COMPARE(b.weight, a.weight) : COMPARE(b.count, a.count);
}

struct amount profile_amount(const struct profile *profile, enum state_filter states);

/* The word for what is counted: "snapshot", "thread" in a single snapshot, or "sample" for an event. */
const char *count_noun(const struct run_facts *run);

/* The sampled event of a perf.data whose context switches add waiting time to the time on CPU. */
#define WALL_CLOCK_EVENT "wall-clock"

/* Whether the sampled event is a clock, so that its weights are nanoseconds. */
bool event_weighs_time(const char *event);

/* What the weight of samples stands for, in a new string: "4051 page-faults", "146 ms of cpu-clock". */
char *event_weight_describe(const char *event, uint64_t weight);

/* In percent: by weight, or by count where nothing has a weight. */
double amount_share(struct amount part, struct amount whole);

/* The 95% margin of error of the share, in percentage points. */
double amount_margin(struct amount part, struct amount whole);

struct change {
    double points;
    double margin; /* a change up to this size may be due to chance */
    bool is_real;  /* larger than its margin */
};

struct change amount_change(struct amount before, struct amount all_before, struct amount after,
                            struct amount all_after);
