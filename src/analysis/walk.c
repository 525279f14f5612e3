#include "hstack/analysis/walk.h"

#include "hstack/base/cleanup.h"
#include "hstack/symbol/resolve.h"

/* Kept for every trace, the calls would take three times the memory of the profile itself. */
struct borrowed_calls calls_borrow(const struct trace *trace)
{
    if (trace->calls)
        return (struct borrowed_calls){trace->calls};
    const struct call_list *calls = trace_calls(trace);
    return (struct borrowed_calls){calls, TAKE(((struct trace *)trace)->calls)};
}

void borrowed_calls_free(struct borrowed_calls *borrowed)
{
    call_list_free(TAKE(borrowed->owned));
}

static bool is_wanted(const struct walk *walk, const struct tally *tally)
{
    return tally->count && filter_admits(walk->states, tally) &&
           (!walk->thread || walk->thread == tally->key.thread);
}

bool walk_next(struct walk *walk)
{
    borrowed_calls_free(&walk->borrowed);
    do {
        if (walk->position == walk->profile->tallies.count)
            return false;
        walk->tally = walk->profile->tallies.items[walk->position++];
    } while (!is_wanted(walk, walk->tally));

    walk->borrowed = calls_borrow(walk->tally->key.trace);
    walk->calls = walk->borrowed.calls;
    walk->amount = tally_amount(walk->tally);
    return true;
}
