/* Gathers the stalls and spikes of a profile. */
#include "hstack/analysis/stalls.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/search.h"
#include "spikes.h"

/* Time slices and page faults cause shorter ones on any machine. */
#define SHORTEST_STALL (50 * MILLISECOND)

uint64_t stall_least_length(const struct run_facts *run)
{
    uint64_t resolved = FEWEST_STALL_SAMPLES * run->interval;
    /* --when may have asked for shorter ones. */
    return MAX(resolved, run->trigger ? 1 : SHORTEST_STALL);
}

static int compare_starts(const void *left, const void *right)
{
    const struct stall *a = left, *b = right;
    return COMPARE(a->start, b->start) ?: COMPARE(a->kind, b->kind) ?: COMPARE(a->thread->id, b->thread->id);
}

void stalls_sort_by_start(struct stalls *stalls)
{
    VECTOR_SORT(&stalls->list, compare_starts);
}

static int longest_first(const void *a, const void *b)
{
    return COMPARE(((const struct stall *)b)->length, ((const struct stall *)a)->length)
               ?: compare_starts(a, b);
}

void stalls_keep_longest(struct stalls *stalls, size_t count)
{
    VECTOR_SORT(&stalls->list, longest_first);
    stalls->list.count = MIN(stalls->list.count, count);
}

/* The stalls of a thread are side by side in the list, in order of time. */
static bool is_mostly_stall(const struct stall *spike, const struct stall *stalls, size_t count)
{
    uint64_t end = spike->start + spike->length, shared = 0;
    size_t first = SEARCH_FIRST(count, i,
                                (COMPARE(stalls[i].thread->id, spike->thread->id)
                                     ?: COMPARE(stalls[i].start + stalls[i].length, spike->start)) > 0);
    for (const struct stall *stall = stalls + first;
         stall < stalls + count && stall->thread == spike->thread && stall->start < end; stall++)
        shared += MIN(end, stall->start + stall->length) - MAX(spike->start, stall->start);
    return shared >= spike->length / 2;
}

static bool weighs_time(const struct run_facts *run)
{
    return !run->single && (!run->sampled_event || event_weighs_time(run->sampled_event));
}

struct stalls stalls_find(const struct profile *profile)
{
    const struct profile *whole = profile->whole ?: profile;
    CLEANUP(stalls_free) struct stalls all = {0};
    struct stalls stalls = {0};
    if (!weighs_time(&whole->run))
        return stalls;
    AUTO_FREE bool *has_long_jobs = xcalloc(whole->threads.count, sizeof *has_long_jobs);
    VECTOR_FOR_EACH (thread, &whole->threads)
        has_long_jobs[(*thread)->id] =
            thread_find_stalls(*thread, stall_least_length(&profile->run), 0, &all);
    size_t stall_count = all.list.count;
    spikes_find(whole, has_long_jobs, &all);

    uint64_t from = profile->start_in_whole, to = profile->whole ? from + profile->run.duration : NEVER;
    VECTOR_FOR_EACH (stall, &all.list)
        if (stall->start < to && stall->start + stall->length > from &&
            (stall->kind == KIND_STALL || !is_mostly_stall(stall, all.list.items, stall_count)))
            VECTOR_PUSH(&stalls.list, *stall);
    stalls_sort_by_start(&stalls);
    return stalls;
}

void stalls_free(struct stalls *stalls)
{
    VECTOR_FREE(&stalls->list);
}

static bool has_links(const struct profile *profile)
{
    VECTOR_FOR_EACH (thread, &profile->threads)
        VECTOR_FOR_EACH (run, &(*thread)->timeline)
            if (run->link != LINK_UNKNOWN)
                return true;
    return false;
}

char *stalls_limitation(const struct profile *profile)
{
    const struct profile *whole = profile->whole ?: profile;
    const struct run_facts *run = &whole->run;
    if (run->single)
        return xstrdup("One snapshot shows no stalls or spikes. Sample over time: -d 10 PID.");
    if (run->sampled_event)
        return text_format("Samples of %s show no %s. Sample by time: -d 10 PID.", run->sampled_event,
                           weighs_time(run) ? "waiting, so only spikes are found" : "stalls or spikes");
    if (whole->timelines_end_at)
        return text_format("Only the first %s were searched for stalls: the run has too many snapshots.",
                           duration_format(whole->timelines_end_at).text);
    if (whole->timeline_runs && !has_links(whole))
        return xstrdup("Only spikes are found: this run lacks the scheduler's counts, which prove a stall.");
    return NULL;
}
