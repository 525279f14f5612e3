#include "thread_rows.h"

#include "hstack/base/cleanup.h"

static int busier_first(const void *left, const void *right)
{
    const struct thread_row *a = left, *b = right;
    int order = COMPARE(b->thread->usage.cpu_ns, a->thread->usage.cpu_ns);
    if (!order)
        order = amount_order(a->on_cpu, b->on_cpu);
    return order ? order : COMPARE(a->thread->id, b->thread->id);
}

struct thread_row *thread_rows(const struct profile *profile)
{
    AUTO_FREE struct weighted_call *hottest = threads_hottest_lines(profile);
    struct thread_row *rows = xcalloc(profile->threads.count, sizeof *rows);
    for (size_t i = 0; i < profile->threads.count; i++) {
        const struct thread *thread = profile->threads.items[i];
        rows[i] = (struct thread_row){thread, thread_figures(profile, thread),
                                      thread_verdict(profile, thread), hottest[i]};
    }
    VECTOR_FOR_EACH (tally, &profile->tallies) {
        struct thread_row *row = &rows[(*tally)->key.thread->id];
        row->snapshots += (*tally)->count;
        if (filter_admits(ON_CPU, *tally))
            amount_add(&row->on_cpu, tally_amount(*tally));
    }
    qsort(rows, profile->threads.count, sizeof *rows, busier_first);
    return rows;
}

struct thread_row total_row(const struct profile *profile)
{
    return (struct thread_row){.figures = total_figures(profile)};
}

struct event_count thread_row_count(const struct thread_row *row, const struct profile *profile, size_t event)
{
    if (!row->thread)
        return profile->events.items[event].total;
    return row->thread->counts ? row->thread->counts[event] : (struct event_count){0};
}
