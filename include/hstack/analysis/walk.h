/* Goes through the tallies of a profile with their calls, without keeping the calls of every trace. */
#pragma once

#include "hstack/analysis/amount.h"

/* Set the first three, and the rest to zero:
 *
 *     for (struct walk walk = {profile, ON_CPU}; walk_next(&walk);)
 *
 * It frees what it holds when it reaches the end, so never leave the loop early. */
struct walk {
    const struct profile *profile;
    enum state_filter states;
    const struct thread *thread; /* only this one; or NULL */

    const struct tally *tally;
    struct amount amount;
    const struct call_list *calls; /* valid for this step; its sites and locations last */

    size_t position;
    struct call_list *owned;
};

bool walk_next(struct walk *walk);
