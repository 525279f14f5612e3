/* Decides whether tasks are read, and lets every format show them. */
#include "tasks.h"

#include "hstack/analysis/tasks.h"
#include "hstack/base/text.h"

#include <unistd.h>

enum tasks_wanted tasks_wanted_by(const struct options *options)
{
    if (options->view.tasks)
        return TASKS_ALL;
    if (options->top || options->every || options->repeat || options->selection.tids.count)
        return TASKS_NONE;
    bool has_summary = !options->format || text_lists("report json recording", options->format->name);
    bool is_arranged = !options->sampling && !options->output && isatty(STDOUT_FILENO);
    bool is_plain = options->file && !options->format && !is_arranged; /* a core gives stacks then */
    return (has_summary && !is_plain) || is_arranged || options->adds_report ? TASKS_SUMMARY : TASKS_NONE;
}

struct task_thread {
    struct {
        struct process *process;
        const char *kind;
    } key;
    struct thread *thread;
};

static void add_as_threads(struct profile *profile)
{
    const struct tally *first = profile->tallies.count ? profile->tallies.items[0] : NULL;
    uint64_t weight = first && first->count ? first->weight / first->count : 1;
    TABLE(struct task_thread) threads = {0};
    VECTOR_FOR_EACH (group, &profile->task_groups) {
        struct thread **thread = &TABLE_ROW(&threads, {group->key.process, group->key.kind})->thread;
        if (!*thread)
            *thread = profile_add_thread(profile, group->key.process, 0, group->key.kind);
        struct tally_key key = {*thread, group->key.trace, NULL,
                                task_group_is_runnable(group) ? STATE_RUNNABLE : STATE_WAITING};
        for (size_t i = 0; i < group->tasks.count; i++)
            profile_add_sample(profile, key, 0, weight);
    }
    TABLE_FREE(&threads);
}

void tasks_prepare_view(struct profile *profile, const struct options *options)
{
    if (!options->view.tasks)
        return;
    /* A runtime that cannot list its tasks has left a note of its own. */
    if (!profile->task_groups.count && !profile->notes.count)
        profile_note(profile, "--tasks found no parked goroutine and no suspended asyncio task");
    if (!profile->task_groups.count || text_lists("stacks report json recording", options->format->name))
        return;
    if (profile->run.single)
        add_as_threads(profile);
    else
        profile_note(profile,
                     "tasks have no share of a run's time, so -f %s shows them only for one snapshot",
                     options->format->name);
}
