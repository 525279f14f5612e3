/* The `stacks` text of a finished profile. */
#include "hstack/base/text.h"
#include "hstack/view/view.h"
#include "stack_text.h"

static void write_stack(FILE *out, const struct profile *profile, const struct tally *tally)
{
    stack_text_heading(out, tally->key.thread);
    stack_text_frames(out, tally_calls(tally), true);
    stack_text_wait(out, tally);
    if (profile->run.single)
        stack_text_findings(out, profile, tally->key.thread);
    fputc('\n', out);
}

static int compare_as_gstack(const void *a, const void *b)
{
    const struct thread *x = (*(const struct tally *const *)a)->key.thread,
                        *y = (*(const struct tally *const *)b)->key.thread;
    return COMPARE(x->process->id, y->process->id) ?: COMPARE(!x->signal, !y->signal) ?: COMPARE(y->number, x->number);
}

static void write_process_heading(FILE *out, const struct process *process)
{
    fprintf(out, "Process %d (", process->pid);
    text_write(out, process->name);
    fputs("):\n", out);
}

struct error *view_stacks(FILE *out, const struct profile *profile, const struct view_options *options)
{
    VECTOR(const struct tally *) shown = {0};
    for (size_t i = 0; i < (profile->run.single ? profile->tallies.count : profile->samples.count); i++) {
        const struct tally *tally =
            profile->run.single ? profile->tallies.items[i] : profile->samples.items[i].tally;
        if (tally->count && filter_admits(options->states, tally))
            VECTOR_PUSH(&shown, tally);
    }
    if (profile->run.single)
        VECTOR_SORT(&shown, compare_as_gstack);

    const struct process *process = NULL;
    VECTOR_FOR_EACH (tally, &shown) {
        if (profile->run.single && profile->processes.count > 1 && (*tally)->key.thread->process != process)
            write_process_heading(out, process = (*tally)->key.thread->process);
        write_stack(out, profile, *tally);
    }
    VECTOR_FREE(&shown);
    return NULL;
}

struct error *view_gstack(FILE *out, const struct profile *profile, const struct view_options *options)
{
    (void)options;
    for (size_t i = profile->threads.count; i-- > 0;) {
        const struct tally *tally = profile->threads.items[i]->latest;
        if (!tally)
            continue;
        struct call_list frames_only = *tally_calls(tally);
        frames_only.end = TRACE_COMPLETE;
        if (profile->threads.count > 1)
            stack_text_heading(out, tally->key.thread);
        stack_text_frames(out, &frames_only, true);
    }
    return NULL;
}
