/* Goes through the tallies of a profile with their calls, without keeping the calls of every trace. */
#pragma once

#include "hstack/analysis/amount.h"
#include "hstack/analysis/place.h"

/* The calls of a trace. They are freed after use, unless the trace had them cached already. */
struct borrowed_calls {
    const struct call_list *calls;
    struct call_list *owned;
};

struct borrowed_calls calls_borrow(const struct trace *trace);
void borrowed_calls_free(struct borrowed_calls *borrowed);

/* Set what you need of the first five, and the rest to zero:
 *
 *     for (struct tally_walk walk = {profile, ON_CPU}; walk_next(&walk);)
 *
 * It frees what it holds when it reaches the end, so never leave the loop early. */
struct tally_walk {
    const struct profile *profile;
    enum state_filter states;
    bool merges_threads; /* one step may stand for several tallies of one trace, process and state */
    bool omits_kernel;   /* drops kernel frames above user frames, as kallsyms is slow to read */
    bool omits_callers;  /* may drop the callers of `own` from a complete stack */

    const struct tally *tally;
    struct amount amount;
    const struct call_list *calls; /* valid for this step; its sites and locations stay valid */
    const struct call *own;        /* from call_list_own_call */
    bool is_in_kernel;

    const struct tally **order; /* by trace, so that each is expanded once; ends with NULL */
    size_t position;
    struct borrowed_calls borrowed;
};

bool walk_next(struct tally_walk *walk);
