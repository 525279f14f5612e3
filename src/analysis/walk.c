#include "hstack/analysis/walk.h"

#include "hstack/base/cleanup.h"
#include "hstack/symbol/resolve.h"

static bool is_wanted(const struct walk *walk, const struct tally *tally)
{
    return tally->count && filter_admits(walk->states, tally) &&
           (!walk->thread || walk->thread == tally->key.thread);
}

bool walk_next(struct walk *walk)
{
    call_list_free(TAKE(walk->owned));
    do {
        if (walk->position == walk->profile->tallies.count)
            return false;
        walk->tally = walk->profile->tallies.items[walk->position++];
    } while (!is_wanted(walk, walk->tally));

    /* Kept for every trace, the calls would take three times the memory of the profile itself. */
    struct trace *trace = (struct trace *)walk->tally->key.trace;
    bool was_kept = trace->calls;
    walk->calls = trace_calls(trace);
    walk->owned = was_kept ? NULL : TAKE(trace->calls);
    walk->amount = tally_amount(walk->tally);
    return true;
}
