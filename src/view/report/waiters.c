/* Says who waits in a row of waits: a thread, a number of them, and the titles of their processes. */
#include "report.h"

#include "hstack/analysis/process_label.h"
#include "hstack/base/cleanup.h"

#include <ctype.h>

enum { MOST_TITLES = 3 };

/* NULL unless the row is one process's main thread, with a title that fits a column. */
static const char *title_in_cell(const struct profile *profile, const struct wait_row *row)
{
    const struct thread *thread = row->threads.items[0];
    if (row->threads.count > 1 || thread_label(profile, thread) == thread->name)
        return NULL;
    const char *title = process_brief_label(profile, thread->process);
    return text_ends_with(process_label(profile, thread->process), title) ? title : NULL;
}

void report_waiters_cell(struct grid *grid, const struct profile *profile, const struct wait_row *row)
{
    bool are_processes = true;
    VECTOR_FOR_EACH (thread, &row->threads)
        are_processes &= (*thread)->process->thread_count == 1;
    const char *title = title_in_cell(profile, row);
    AUTO_FREE char *first = thread_title(row->threads.items[0]);
    if (title)
        grid_cell(grid, STYLE_PLAIN, "%d %s", row->threads.items[0]->tid, title);
    else if (row->threads.count == 1)
        grid_cell(grid, STYLE_PLAIN, "%s", first);
    else
        grid_cell(grid, STYLE_PLAIN, "%zu %s", row->threads.count, are_processes ? "processes" : "threads");
}

/* Processes whose titles differ only in numbers, such as a client's port. */
struct title_group {
    const struct process *first;
    const char *title;
    size_t count;
};

static bool are_alike(const char *a, const char *b)
{
    while (true) {
        while (isdigit((unsigned char)*a))
            a++;
        while (isdigit((unsigned char)*b))
            b++;
        if (!*a || *a != *b)
            return *a == *b;
        a++;
        b++;
    }
}

/* Gives the number of groups, or 0 if there are too many or a process has no title. */
static size_t group_titles(const struct profile *profile, const struct wait_row *row, bool keeps_apart,
                           struct title_group groups[MOST_TITLES])
{
    AUTO_FREE bool *is_counted = xcalloc(profile->processes.count, sizeof *is_counted);
    size_t count = 0;
    VECTOR_FOR_EACH (thread, &row->threads) {
        const struct process *process = (*thread)->process;
        if (is_counted[process->id])
            continue;
        is_counted[process->id] = true;
        const char *title = process_label(profile, process);
        size_t group = 0;
        while (group < count && (keeps_apart || !are_alike(groups[group].title, title)))
            group++;
        if (title == process->name || group == MOST_TITLES)
            return 0;
        if (group == count)
            groups[count++] = (struct title_group){process, title};
        groups[group].count++;
    }
    return count;
}

static int compare_groups(const void *left, const void *right)
{
    const struct title_group *a = left, *b = right;
    return COMPARE(a->count, b->count) ?: COMPARE(a->first->pid, b->first->pid);
}

/* The odd one comes first: among idle sessions, that is the one with an open transaction. */
void report_waiter_titles(struct grid *grid, const struct profile *profile, const struct wait_row *row,
                          bool is_unusual)
{
    if (title_in_cell(profile, row))
        return;
    struct title_group groups[MOST_TITLES];
    size_t count = group_titles(profile, row, is_unusual && row->threads.count <= MOST_TITLES, groups);
    qsort(groups, count, sizeof *groups, compare_groups);
    for (const struct title_group *group = groups; group < groups + count; group++) {
        if (row->threads.count == 1)
            grid_note(grid, STYLE_FAINT, "%s", group->title);
        else if (group->count == 1)
            grid_note(grid, STYLE_FAINT, "%d %s", group->first->pid, group->title);
        else
            grid_note(grid, STYLE_FAINT, "%zu like %s", group->count, group->title);
    }
}
