/* Finds the most frequent call in each of many groups, such as the callers of each row. */
#pragma once

#include "hstack/analysis/hot_lines.h"

struct call_count {
    struct {
        size_t group;
        struct place place;
        struct place via; /* for a leaf, the callee that it lies below; else zero */
    } key;
    struct weighted_call weighted;
};

typedef TABLE(struct call_count) call_counts;

static inline void call_counts_add(call_counts *counts, size_t group, struct place place, struct place via,
                                   const struct call *call, struct amount amount)
{
    struct weighted_call *weighted = &TABLE_ROW(counts, {group, place, via})->weighted;
    weighted->call = *call;
    amount_add(&weighted->amount, amount);
}

/* `most` may be all zeros. */
static inline void keep_most_frequent(struct weighted_call *most, const struct weighted_call *other)
{
    int order = most->call.location ? amount_order(other->amount, most->amount) : -1;
    if (order < 0 || (order == 0 && call_order(&other->call, &most->call) < 0))
        *most = *other;
}
