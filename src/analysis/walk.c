/* Visits tallies in the order of their traces, and expands each trace into calls once. */
#include "hstack/analysis/walk.h"

#include "hstack/analysis/place.h"
#include "hstack/base/cleanup.h"
#include "hstack/symbolize/resolve.h"

/* Caching the calls of every trace would take three times the memory of the profile. */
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

/* The frames up to the first one that is the program's own and has a line, as no later one can be `own`. */
static uint32_t depth_to_own(const struct trace *trace, uint32_t first)
{
    for (uint32_t i = first; i < trace->depth; i++) {
        struct site *site = trace->frames[i].site;
        site_resolve(site);
        const struct call call = {.site = site, .location = site->locations};
        if (call.location->file && call.location->line && !call_is_system(&call))
            return i + 1;
    }
    return trace->depth;
}

static struct borrowed_calls borrow_needed(const struct tally_walk *walk, const struct trace *trace)
{
    uint32_t first = walk->omits_kernel ? trace_kernel_depth(trace) : 0;
    if (first == trace->depth)
        return calls_borrow(trace);
    uint32_t end =
        walk->omits_callers && trace->end == TRACE_COMPLETE ? depth_to_own(trace, first) : trace->depth;
    if (end - first == trace->depth)
        return calls_borrow(trace);
    AUTO_FREE struct trace *part = xmalloc(sizeof *part + (end - first) * sizeof *part->frames);
    *part = (struct trace){.end = trace->end, .depth = end - first};
    memcpy(part->frames, trace->frames + first, part->depth * sizeof *part->frames);
    return calls_borrow(part);
}

enum { LOOKAHEAD = 8 };

struct traced_tally {
    const struct tally *tally;
    uint32_t trace;
};

/* A counting sort. */
static const struct tally **order_by_trace(const struct tally_walk *walk)
{
    VECTOR(struct traced_tally) wanted = {0};
    uint32_t last_trace = 0;
    VECTOR_FOR_EACH (tally, &walk->profile->tallies)
        if ((*tally)->count && filter_admits(walk->states, *tally))
            VECTOR_PUSH(&wanted, (struct traced_tally){*tally, (*tally)->key.trace->id});
    VECTOR_FOR_EACH (entry, &wanted)
        last_trace = MAX(last_trace, entry->trace);

    AUTO_FREE size_t *starts = xcalloc((size_t)last_trace + 2, sizeof *starts);
    VECTOR_FOR_EACH (entry, &wanted)
        starts[entry->trace + 1]++;
    for (size_t trace = 1; trace <= last_trace; trace++)
        starts[trace] += starts[trace - 1];
    const struct tally **order = xcalloc(wanted.count + 1 + 2 * LOOKAHEAD, sizeof *order);
    VECTOR_FOR_EACH (entry, &wanted)
        order[starts[entry->trace]++] = entry->tally;
    VECTOR_FREE(&wanted);
    return order;
}

static bool can_merge(const struct tally_key *a, const struct tally_key *b)
{
    return a->trace == b->trace && a->state == b->state && a->thread->process == b->thread->process;
}

/* In this order, tallies and traces lie all over memory. */
static void prefetch(const struct tally *const *next)
{
    __builtin_prefetch(next[2 * LOOKAHEAD]);
    if (!next[LOOKAHEAD])
        return;
    const struct trace *trace = next[LOOKAHEAD]->key.trace;
    __builtin_prefetch(trace);
    __builtin_prefetch((const char *)trace + 64);
}

bool walk_next(struct tally_walk *walk)
{
    if (!walk->order)
        walk->order = order_by_trace(walk);
    const struct tally *previous = walk->tally;
    prefetch(walk->order + walk->position);
    walk->tally = walk->order[walk->position++];
    if (!walk->tally) {
        borrowed_calls_free(&walk->borrowed);
        free(TAKE(walk->order));
        return false;
    }
    const struct trace *trace = walk->tally->key.trace;
    if (!previous || previous->key.trace != trace) {
        borrowed_calls_free(&walk->borrowed);
        walk->borrowed = borrow_needed(walk, trace);
        walk->is_in_kernel = trace_kernel_depth(trace) > 0;
        walk->calls = walk->borrowed.calls;
        walk->own = call_list_own_call(walk->calls);
    }
    walk->amount = tally_amount(walk->tally);
    while (walk->merges_threads && walk->order[walk->position] &&
           can_merge(&walk->tally->key, &walk->order[walk->position]->key))
        amount_add(&walk->amount, tally_amount(walk->order[walk->position++]));
    return true;
}
