/* Adds samples to a thread's timeline, and drops old ones. */
#include "hstack/model/timeline.h"

#include "hstack/base/search.h"

void timeline_add(sample_runs *timeline, struct sample_run sample, bool may_merge)
{
    if (timeline->count) {
        struct sample_run *last = &timeline->items[timeline->count - 1];
        /* timeline_cut relies on the order, which a file need not keep. */
        sample.time = MAX(sample.time, sample_run_end(last) - last->weight);
        if (may_merge && last->tally == sample.tally && last->link == sample.link &&
            last->weight == sample.weight && sample_run_end(last) == sample.time &&
            last->count < UINT32_MAX) {
            last->count++;
            return;
        }
    }
    VECTOR_PUSH(timeline, sample);
}

size_t timeline_forget(sample_runs *timeline, uint64_t time, size_t least_kept)
{
    size_t dropped = 0;
    while (dropped + least_kept < timeline->count && sample_run_end(&timeline->items[dropped]) < time)
        dropped++;
    timeline->count -= dropped;
    if (!timeline->count)
        VECTOR_FREE(timeline);
    else if (dropped)
        memmove(timeline->items, timeline->items + dropped, timeline->count * sizeof *timeline->items);
    return dropped;
}

static uint64_t count_before(const struct sample_run *run, uint64_t time)
{
    if (time <= run->time)
        return 0;
    return run->weight ? MIN((time - run->time - 1) / run->weight + 1, run->count) : run->count;
}

void timeline_cut(const sample_runs *whole, uint64_t from, uint64_t to, sample_runs *part)
{
    size_t next = SEARCH_FIRST(whole->count, i, whole->items[i].time >= from);
    for (size_t i = next - (next > 0); i < whole->count && whole->items[i].time < to; i++) {
        struct sample_run run = whole->items[i];
        uint64_t skipped = count_before(&run, from);
        run.count = count_before(&run, to) - skipped;
        run.time += skipped * run.weight;
        if (run.count)
            VECTOR_PUSH(part, run);
    }
}
