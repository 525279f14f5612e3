/* --tasks: the stacks of what is on no thread. */
#include "hstack/analysis/tasks.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/symbolize/resolve.h"
#include "stack_text.h"
#include "stacks.h"

static void write_notes(FILE *out, const struct profile *profile, const struct task_group *group)
{
    const struct call *creator = task_group_creator(group);
    if (task_group_is_runnable(group))
        stack_text_note(out, "runnable: ", "waiting for a thread");
    else if (group->key.reason)
        stack_text_note(out, "waiting: ", group->key.reason);
    if (creator) {
        const struct location *location = creator->location;
        AUTO_FREE char *place = location->line ? text_format("%s at %s:%u", location->function ?: "??",
                                                             location->file ?: "??", location->line)
                                               : xstrdup(location->function ?: "??");
        stack_text_note(out, "started by ", place);
    }
    if (profile->processes.count > 1)
        fprintf(out, "    (in process %d)\n", group->key.process->pid);
}

/* The heading begins as a thread's does, as scripts that fold this text look for that word. */
static void write_heading(FILE *out, const struct task_group *group, const struct parked_task *task,
                          size_t others)
{
    AUTO_FREE char *title = task_title(group, task);
    fputs("Thread - (", out);
    text_write(out, title);
    if (others)
        fprintf(out, ") and %zu more with this stack:\n", others);
    else
        fputs("):\n", out);
}

static void write_group(FILE *out, const struct profile *profile, const struct task_group *group,
                        bool is_grouped)
{
    AUTO_FREE char *stack = NULL;
    size_t size;
    FILE *text = text_stream(&stack, &size);
    stack_text_frames(text, trace_calls(group->key.trace), false);
    write_notes(text, profile, group);
    fputc('\n', text);
    fclose(text);
    for (size_t i = 0; i < (is_grouped ? 1 : group->tasks.count); i++) {
        write_heading(out, group, &group->tasks.items[i], is_grouped ? group->tasks.count - 1 : 0);
        fwrite(stack, 1, size, out);
    }
}

void stacks_write_tasks(FILE *out, const struct profile *profile, const struct view_options *options,
                        bool is_grouped)
{
    if (!options->tasks)
        return;
    struct task_group_list groups = task_groups_rank(profile, options->states);
    /* The largest group comes last, where a terminal still shows it. */
    for (size_t i = groups.list.count; i-- > 0;)
        write_group(out, profile, groups.list.items[i], is_grouped);
    VECTOR_FREE(&groups.list);
}
