/* One snapshot, arranged for a terminal: pools first, and last what should stay on the screen. */
#include "../report/report.h"
#include "../report/tasks.h"
#include "hstack/analysis/process_label.h"
#include "hstack/base/cleanup.h"
#include "stack_text.h"
#include "stacks.h"

/* A pair is worth its argument values, which a group leaves out. */
enum { SMALLEST_GROUP = 3, MOST_RUNNING_ROWS = 10, MOST_ON_SCREEN = 2 };

static bool is_shown(const struct tally *tally, const struct view_options *options)
{
    return tally->count && filter_admits(options->states, tally);
}

static bool is_deadlocked(const struct profile *profile, const struct thread *thread)
{
    VECTOR_FOR_EACH (deadlock, &profile->deadlocks)
        VECTOR_FOR_EACH (member, &deadlock->members)
            if ((*member)->key.thread == thread)
                return true;
    return false;
}

static bool may_be_grouped(const struct profile *profile, const struct tally *tally)
{
    return !tally->key.thread->signal && !is_deadlocked(profile, tally->key.thread);
}

static void write_stacks(FILE *out, const struct profile *profile, const struct view_options *options)
{
    AUTO_FREE size_t *sharers = xcalloc(profile->traces.count + 1, sizeof *sharers);
    VECTOR_FOR_EACH (tally, &profile->tallies)
        sharers[(*tally)->key.trace->id] += is_shown(*tally, options) && may_be_grouped(profile, *tally);

    struct tally_list grouped = {0}, alone = {0};
    VECTOR_FOR_EACH (tally, &profile->tallies) {
        bool is_grouped =
            sharers[(*tally)->key.trace->id] >= SMALLEST_GROUP && may_be_grouped(profile, *tally);
        if (is_shown(*tally, options))
            VECTOR_PUSH(is_grouped ? &grouped.list : &alone.list, *tally);
    }
    stacks_write_groups(out, profile, &grouped, true);
    stacks_write_each(out, profile, &alone, true);
    VECTOR_FREE(&grouped.list);
    VECTOR_FREE(&alone.list);
}

static void add_thread(struct grid *grid, const struct profile *profile, const struct tally *tally)
{
    grid_cell(grid, STYLE_PLAIN, "%d", tally->key.thread->tid);
    grid_cell(grid, STYLE_PLAIN, "%s", thread_label(profile, tally->key.thread));
    report_own_place_cells(grid, call_list_own_call(tally_calls(tally)), tally->key.thread->process->name);
}

static void write_running(const struct report *report)
{
    struct grid grid = {"rlll"};
    size_t count = 0;
    VECTOR_FOR_EACH (tally, &report->profile->tallies)
        if ((*tally)->count && (*tally)->key.state != STATE_WAITING && count++ < MOST_RUNNING_ROWS)
            add_thread(&grid, report->profile, *tally);
    if (count)
        text_output_line(&report->output, 0, STYLE_PLAIN, "%zu thread%s running:", count,
                         count == 1 ? " is" : "s are");
    else
        text_output_line(&report->output, 0, STYLE_PLAIN, "No thread is running.");
    grid_write(&grid, &report->output);
    if (count > MOST_RUNNING_ROWS)
        text_output_line(&report->output, 2, STYLE_FAINT, "%zu more; --on-cpu shows only running threads",
                         count - MOST_RUNNING_ROWS);
}

static void write_signals(const struct report *report)
{
    VECTOR_FOR_EACH (thread, &report->profile->threads) {
        const char *name = (*thread)->signal ? sigabbrev_np((*thread)->signal) : NULL;
        if (!name || !(*thread)->latest)
            continue;
        const struct call *own = call_list_own_call(tally_calls((*thread)->latest));
        AUTO_FREE char *place = own->site ? describe_line(own) : xstrdup("an unknown place");
        text_output_line(&report->output, 0, STYLE_RED, "Thread %d got SIG%s in %s.", (*thread)->tid, name,
                         place);
    }
}

void stacks_write_findings(FILE *out, const struct profile *profile, const struct view_options *options)
{
    if (!profile_amount(profile, options->states).count)
        return;
    struct report report = {
        {out, options->width, options->color}, profile, options, source_cache_new(&options->source)};
    report_headlines(&report);
    if (!report_stopped(&report))
        write_running(&report);
    /* A few stacks are still on the screen, and a deadlock says more. */
    if (profile->threads.count > MOST_ON_SCREEN && !profile->deadlocks.count && options->states != ON_CPU)
        report_unusual_waits(&report);
    write_signals(&report);
    report_tasks(&report);
    report_deadlocks(&report);
    source_cache_free(report.sources);
}

void stacks_write_for_terminal(FILE *out, const struct profile *profile, const struct view_options *options)
{
    write_stacks(out, profile, options);
    stacks_write_tasks(out, profile, options, true);
    stacks_write_findings(out, profile, options);
}
