/* Writes each thread's stack on its own, in gstack's order. */
#include "hstack/analysis/process_label.h"
#include "hstack/base/text.h"
#include "stack_text.h"
#include "stacks.h"

void stacks_write_one(FILE *out, const struct profile *profile, const struct tally *tally, uint64_t weight)
{
    stack_text_heading(out, tally->key.thread);
    stack_text_frames(out, tally_calls(tally), true);
    stack_text_labels(out, tally_calls(tally));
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

static void write_process_heading(FILE *out, const struct process *process, const char *name)
{
    fprintf(out, "Process %d (", process->pid);
    text_write(out, name);
    fputs("):\n", out);
}

void stacks_write_each(FILE *out, const struct profile *profile, struct tally_list *tallies,
                       bool for_terminal)
{
    VECTOR_SORT(&tallies->list, compare_as_gstack);
    const struct process *last = NULL;
    VECTOR_FOR_EACH (tally, &tallies->list) {
        const struct process *process = (*tally)->key.thread->process;
        if (profile->processes.count > 1 && process != last)
            write_process_heading(out, process,
                                  for_terminal ? process_label(profile, process) : process->name);
        last = process;
        stacks_write_one(out, profile, *tally, 0);
    }
}
