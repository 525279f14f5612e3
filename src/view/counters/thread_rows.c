/* Collects and sorts the rows of the table of threads. */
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

struct thread_rows thread_rows_make(const struct profile *profile)
{
    AUTO_FREE struct weighted_call *hottest = threads_hottest_lines(profile);
    struct thread_rows rows = {xcalloc(profile->threads.count, sizeof *rows.items)};
    VECTOR_FOR_EACH (thread, &profile->threads)
        rows.items[(*thread)->id] =
            (struct thread_row){*thread, thread_figures(profile, *thread), thread_verdict(profile, *thread),
                                hottest[(*thread)->id]};
    VECTOR_FOR_EACH (tally, &profile->tallies) {
        struct thread_row *row = &rows.items[(*tally)->key.thread->id];
        row->snapshots += (*tally)->count;
        if (filter_admits(ON_CPU, *tally))
            amount_add(&row->on_cpu, tally_amount(*tally));
    }
    for (size_t i = 0; i < profile->threads.count; i++)
        if (!thread_is_ended_tasks(rows.items[i].thread))
            rows.items[rows.count++] = rows.items[i];
    VECTOR_SORT(&rows, busier_first);
    return rows;
}

void thread_rows_free(struct thread_rows *rows)
{
    free(rows->items);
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
