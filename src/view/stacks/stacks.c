/* The `stacks` text of a finished profile. */
#include "stacks.h"

#include "hstack/base/text.h"
#include "stack_text.h"

static void write_stack(FILE *out, const struct profile *profile, const struct tally *tally, uint64_t weight)
{
    stack_text_heading(out, tally->key.thread);
    stack_text_frames(out, tally_calls(tally), true);
    stack_text_wait(out, tally);
    if (profile->run.single)
        stack_text_findings(out, profile, tally->key.thread);
    stack_text_repeats(out, snapshots_in_sample(&profile->run, weight));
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

static void write_snapshot(FILE *out, const struct profile *profile, enum state_filter states)
{
    VECTOR(const struct tally *) shown = {0};
    VECTOR_FOR_EACH (tally, &profile->tallies)
        if ((*tally)->count && filter_admits(states, *tally))
            VECTOR_PUSH(&shown, *tally);
    VECTOR_SORT(&shown, compare_as_gstack);

    const struct process *process = NULL;
    VECTOR_FOR_EACH (tally, &shown) {
        if (profile->processes.count > 1 && (*tally)->key.thread->process != process)
            write_process_heading(out, process = (*tally)->key.thread->process);
        write_stack(out, profile, *tally, 0);
    }
    VECTOR_FREE(&shown);
}

static void write_as_gstack(FILE *out, const struct profile *profile)
{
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
}

static struct error *write_stacks(FILE *out, const struct profile *profile,
                                  const struct view_options *options)
{
    if (options->as_gstack) {
        write_as_gstack(out, profile);
    } else if (profile->run.single) {
        write_snapshot(out, profile, options->states);
    } else {
        VECTOR_FOR_EACH (sample, &profile->samples)
            if (filter_admits(options->states, sample->tally))
                write_stack(out, profile, sample->tally, sample->weight);
    }
    return NULL;
}

const struct format stacks_format = {
    .name = "stacks",
    .extensions = {".stacks"},
    .traits = FORMAT_NEEDS_SAMPLES,
    .write = write_stacks,
    .open_stream = stacks_stream_open,
    .grouped = &grouped_stacks_format,
};
