/* The sections on threads that wait: deadlocks, and waits ranked by time. */
#include "report.h"

#include "hstack/analysis/waits.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/symbolize/resolve.h"

enum { MOST_ROWS = 10, MOST_OWNER_PLACES = 3 };

static void add_thread(struct grid *grid, const struct thread *thread)
{
    AUTO_FREE char *title = thread_title(thread);
    grid_cell(grid, STYLE_PLAIN, "%s", title);
}

char *describe_deadlock(const struct deadlock *deadlock)
{
    size_t count = deadlock->members.count;
    return count == 1 ? xstrdup("a thread waits for itself")
                      : text_format("%zu threads wait for each other", count);
}

static void write_deadlock(const struct report *report, const struct deadlock *deadlock)
{
    AUTO_FREE char *description = describe_deadlock(deadlock);
    fputc('\n', report->output.out);
    text_output_line(&report->output, 0, STYLE_RED, "Found a deadlock: %s", description);

    struct grid grid = {"lllt"};
    VECTOR_FOR_EACH (member, &deadlock->members) {
        const struct tally_key *key = &(*member)->key;
        const struct call *own = call_list_own_call(trace_calls(key->trace));
        add_thread(&grid, key->thread);
        report_place_cells(&grid, own);
        report_source_cell(report, &grid, own);
        AUTO_FREE char *wait = key->wait ? wait_describe(key->wait) : NULL;
        if (wait)
            grid_note(&grid, STYLE_PLAIN, "waits %s", wait);
    }
    grid_write(&grid, &report->output);
}

void report_deadlocks(const struct report *report)
{
    VECTOR_FOR_EACH (deadlock, &report->profile->deadlocks)
        write_deadlock(report, deadlock);
}

static void add_owner_places(struct grid *grid, const struct wait_row *row)
{
    for (size_t i = 0; i < MIN(row->owner_places.count, MOST_OWNER_PLACES); i++) {
        const struct owner_place *place = &row->owner_places.items[i];
        double share = amount_share(place->own.amount, row->amount);
        if (i && share < 5)
            break;
        AUTO_FREE char *own = describe_line(&place->own.call);
        AUTO_FREE char *callee = place->callee.site ? describe_function(&place->callee) : NULL;
        bool always = place->own.amount.count == row->amount.count;
        grid_note(grid, STYLE_FAINT, "its owner was in %s%s%s%s%s%s", own, callee ? ", calling " : "",
                  callee ? callee : "", always ? "" : ", for ", always ? "" : percent_format(share).text,
                  always ? "" : " of the wait");
    }
}

static void add_row(const struct report *report, struct grid *grid, const struct wait_row *row)
{
    const struct profile *profile = report->profile;
    grid_cell(grid, STYLE_PLAIN, "%s", profile->run.single ? "" : duration_format(row->amount.weight).text);
    grid_cell(grid, STYLE_PLAIN, "%s", profile->processes.count > 1 ? row->key.process : "");

    if (row->threads.count == 1)
        add_thread(grid, row->threads.items[0]);
    else
        grid_cell(grid, STYLE_PLAIN, "%zu threads", row->threads.count);

    /* Runnable threads share a row, so it names a place only if most of them were there. */
    if (row->key.state != STATE_RUNNABLE ||
        (row->where.call.site && 2 * row->where.amount.count > row->amount.count))
        report_place_cells(grid, &row->where.call);
    else
        grid_skip(grid, 2);
    AUTO_FREE char *description = wait_row_describe(row);
    grid_cell(grid, wait_row_is_lock(row) ? STYLE_YELLOW : STYLE_PLAIN, "%s", description);
    add_owner_places(grid, row);
    if (row->wait && row->wait->kernel_stack)
        grid_note(grid, STYLE_FAINT, "in the kernel: %s", row->wait->kernel_stack);
}

/* Idle pools wait longest, and must not crowd out the waits that delay work. */
static bool delays_work(const struct wait_row *row)
{
    return wait_row_is_lock(row) || row->key.state == STATE_RUNNABLE ||
           (row->wait && row->wait->kernel_stack);
}

void report_waits(const struct report *report)
{
    CLEANUP(wait_rows_free) struct wait_rows waits = wait_rows_rank(report->profile);
    if (!waits.rows.count && report->options->states != OFF_CPU)
        return;
    fputc('\n', report->output.out);
    if (!waits.rows.count && report->profile->run.sampled_event) {
        text_output_line(&report->output, 0, STYLE_PLAIN,
                         "Samples of %s show no waiting. For --off-cpu, sample by time: -d TIME PID.",
                         report->profile->run.sampled_event);
        return;
    }
    if (!waits.rows.count) {
        text_output_line(&report->output, 0, STYLE_PLAIN, "No snapshot found a thread waiting.");
        return;
    }
    text_output_line(&report->output, 0, STYLE_BOLD,
                     report->profile->run.single ? "Waiting" : "Waiting (time, summed over threads)");

    struct grid grid = {"rllllw"};
    size_t shown[2] = {0}, more = 0;
    VECTOR_FOR_EACH (row, &waits.rows) {
        if (report->options->states == OFF_CPU || shown[delays_work(row)]++ < MOST_ROWS)
            add_row(report, &grid, row);
        else
            more++;
    }
    grid_write(&grid, &report->output);
    if (more)
        text_output_line(&report->output, 2, STYLE_FAINT, "%zu more wait%s; --off-cpu lists them all", more,
                         plural(more));
}
