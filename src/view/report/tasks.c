/* The section on what waits on no thread, such as parked goroutines. */
#include "tasks.h"

#include "../stacks/stacks.h"
#include "hstack/analysis/tasks.h"
#include "hstack/base/cleanup.h"

#include <inttypes.h>

enum { MOST_ROWS = 10 };

static void add_row(const struct report *report, struct grid *grid, const struct parked_row *row)
{
    const struct task_group *group = row->largest;
    const struct call *lead = task_group_lead(group), *creator = task_group_creator(group);
    if (report->profile->processes.count > 1)
        grid_cell(grid, STYLE_PLAIN, "%d %s", group->key.process->pid, group->key.process->name);
    else
        grid_skip(grid, 1);
    grid_cell(grid, STYLE_PLAIN, "%" PRIu64, row->count);
    report_place_cells(grid, lead);
    grid_cell(grid, STYLE_PLAIN, "%s", group->key.reason ?: "");
    /* Most servers have no sources, and a remark in each row would take the room of the names. */
    if (lead->site && lead->location->line &&
        source_cache_file(report->sources, lead->site->module, lead->location)->status != SOURCE_MISSING)
        report_source_cell(report, grid, lead);
    else
        grid_skip(grid, 1);
    AUTO_FREE char *start = creator && row->has_one_creator && row->count > 1 ? describe_line(creator) : NULL;
    if (start)
        grid_note(grid, STYLE_FAINT, "started by %s", start);
}

/* "goroutine", unless the processes have tasks of several kinds. */
static const char *common_kind(const struct parked_rows *tasks)
{
    const char *kind = tasks->rows.items[0].largest->key.kind;
    VECTOR_FOR_EACH (row, &tasks->rows)
        if (row->largest->key.kind != kind)
            return "task";
    return kind;
}

static void write_rows(const struct report *report, const struct parked_rows *tasks)
{
    bool shows_all = report->options->tasks || report->options->states == OFF_CPU;
    size_t shown = shows_all ? tasks->rows.count : MIN(tasks->rows.count, MOST_ROWS);
    fputc('\n', report->output.out);
    text_output_line(&report->output, 0, STYLE_BOLD, "%" PRIu64 " %s%s on no thread%s%s", tasks->count,
                     common_kind(tasks), tasks->count == 1 ? " waits" : "s wait",
                     report->profile->run.single ? "" : " at the end of the run",
                     report->options->tasks ? "" : " (--tasks gives the stacks)");
    struct grid grid = {"lrlllt"};
    for (size_t i = 0; i < shown; i++)
        add_row(report, &grid, &tasks->rows.items[i]);
    grid_write(&grid, &report->output);
    uint64_t rest = 0;
    for (size_t i = shown; i < tasks->rows.count; i++)
        rest += tasks->rows.items[i].count;
    if (rest)
        text_output_line(&report->output, 2, STYLE_FAINT, "%" PRIu64 " more in %zu other place%s", rest,
                         tasks->rows.count - shown, plural(tasks->rows.count - shown));
}

void report_tasks(const struct report *report)
{
    struct parked_rows tasks = parked_rows_rank(report->profile, report->options->states);
    if (tasks.rows.count)
        write_rows(report, &tasks);
    VECTOR_FREE(&tasks.rows);
}

void report_task_stacks(const struct report *report)
{
    if (!report->options->tasks || !report->profile->task_groups.count)
        return;
    fputc('\n', report->output.out);
    stacks_write_tasks(report->output.out, report->profile, report->options, true);
}
