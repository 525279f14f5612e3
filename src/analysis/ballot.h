/* Finds the most frequent call for each of many posts: a row's caller, say, or a thread's hottest line. */
#pragma once

#include "hstack/analysis/hot_lines.h"

struct candidate {
    struct {
        size_t post;
        struct place place;
        struct place via; /* where the post has a second step, the first one */
    } key;
    struct weighted_call weighted;
};

typedef TABLE(struct candidate) ballot;

static inline void vote(ballot *candidates, size_t post, struct place place, struct place via,
                        const struct call *call, struct amount amount)
{
    struct weighted_call *weighted = &TABLE_ROW(candidates, {post, place, via})->weighted;
    weighted->call = *call;
    amount_add(&weighted->amount, amount);
}

static inline void keep_heavier(struct weighted_call *leader, const struct weighted_call *rival)
{
    int order = leader->call.location ? amount_order(rival->amount, leader->amount) : -1;
    if (order < 0 || (order == 0 && call_order(&rival->call, &leader->call) < 0))
        *leader = *rival;
}
