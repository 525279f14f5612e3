/* The section on stalls and spikes, and the line that says what set off a capture. */
#include "report.h"

#include "hstack/analysis/label.h"
#include "hstack/analysis/stalls.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"

#include <inttypes.h>

enum { MOST_ROWS = 5, MOST_CALLERS = 4 };

/* The time of day; or where that is unknown, the time since the start. */
static char *describe_time(const struct run_facts *run, int64_t time)
{
    return run->started_at ? xstrdup(time_of_day_format(run->started_at + (uint64_t)time).text)
                           : text_format("%.2f s", (double)time / SECOND);
}

void report_trigger(const struct report *report)
{
    const struct run_facts *run = &report->profile->run;
    AUTO_FREE char *time = describe_time(run, (int64_t)run->triggered_at);
    if (run->trigger)
        text_output_line(&report->output, 0, STYLE_RED, "Captured at %s by %s", time, run->trigger);
}

static void add_callers(struct grid *grid, const struct stall_cause *cause)
{
    AUTO_FREE char *text = xstrdup("");
    size_t count = 0;
    VECTOR_FOR_EACH (caller, &cause->callers)
        if (caller->location->function && strcmp(caller->location->function, "main") != 0 &&
            count++ < MOST_CALLERS)
            text = reconcat(text, text, *text ? ", " : "", brief_name(call_label(caller, false)), NULL);
    if (cause->hottest.call.site &&
        call_label(&cause->hottest.call, false) != call_label(&cause->line.call, false) &&
        amount_share(cause->hottest.amount, cause->ranked) >= 25) {
        AUTO_FREE char *inner = describe_line(&cause->hottest.call);
        grid_note(grid, STYLE_FAINT, "down in %s%s%s", inner, *text ? "; from " : "", text);
    } else if (*text) {
        grid_note(grid, STYLE_FAINT, "from %s", text);
    }
}

static void add_state(struct grid *grid, const struct stall *stall, const struct stall_cause *cause)
{
    AUTO_FREE char *description = stall_cause_describe(cause);
    double share = amount_share(cause->in_state, cause->all);
    if (stall->kind == KIND_SPIKE)
        grid_cell(grid, STYLE_PLAIN, "spike to %.0f%% CPU, from %.0f%%", stall->cpu_percent,
                  stall->usual_cpu_percent);
    else if (share < MOST_OF_STALL)
        grid_cell(grid, STYLE_PLAIN, "%s, for %s of it", description, percent_format(share).text);
    else
        grid_cell(grid, STYLE_PLAIN, "%s", description);
}

static void add_stall(const struct report *report, struct grid *grid, const struct stall *stall)
{
    CLEANUP(stall_cause_free) struct stall_cause cause = stall_explain(report->profile, stall);
    AUTO_FREE char *time = describe_time(&report->profile->run, stall_start_in(report->profile, stall));
    AUTO_FREE char *thread = thread_title(stall->thread);
    grid_cell(grid, STYLE_PLAIN, "%s", time);
    grid_cell(grid, STYLE_YELLOW, "%s%s", stall->is_cut ? "over " : "", duration_format(stall->length).text);
    grid_cell(grid, STYLE_PLAIN, "%s", thread);
    report_place_cells(grid, &cause.line.call);
    add_state(grid, stall, &cause);
    add_callers(grid, &cause);
    if (cause.waits.rows.count)
        report_owner_places(grid, cause.waits.rows.items);
    if (stall->unseen_sleeps)
        grid_note(grid, STYLE_FAINT,
                  "it may have been idle for a moment, between %" PRIu32 " of its %" PRIu64 " snapshots",
                  stall->unseen_sleeps, cause.all.count);
}

static const char *title_of(const struct stalls *stalls)
{
    size_t spikes = 0;
    VECTOR_FOR_EACH (stall, &stalls->list)
        spikes += stall->kind == KIND_SPIKE;
    return !spikes ? "Stalls" : spikes == stalls->list.count ? "Spikes" : "Stalls and spikes";
}

static void write_absence(const struct report *report, bool is_empty)
{
    AUTO_FREE char *limitation = stalls_limitation(report->profile);
    if (limitation)
        text_output_line(&report->output, is_empty ? 0 : 2, STYLE_PLAIN, "%s", limitation);
    else if (is_empty)
        text_output_line(&report->output, 0, STYLE_PLAIN, "No stall of %s or more, and no spike.",
                         duration_format(stall_least_length(&report->profile->run)).text);
}

void report_stalls(const struct report *report)
{
    bool lists_all = report->options->stalls;
    CLEANUP(stalls_free) struct stalls stalls = stalls_find(report->profile);
    size_t count = stalls.list.count, shown = lists_all ? count : MIN(count, MOST_ROWS);
    if (!count && !lists_all)
        return;
    fputc('\n', report->output.out);
    if (count)
        text_output_line(&report->output, 0, STYLE_BOLD, "%s", title_of(&stalls));
    if (!lists_all)
        stalls_keep_longest(&stalls, shown);
    struct grid grid = {"rrlllw"};
    for (size_t i = 0; i < shown; i++)
        add_stall(report, &grid, &stalls.list.items[i]);
    grid_write(&grid, &report->output);
    if (shown < count)
        text_output_line(&report->output, 2, STYLE_FAINT, "%zu more; --stalls lists all", count - shown);
    if (lists_all || report->profile->timelines_end_at)
        write_absence(report, !count);
}
