/* Reads a sleeping thread, and says what it waits for. */
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/text.h"
#include "hstack/capture/stop_effects.h"
#include "hstack/os/live_space.h"
#include "hstack/source/sleeping_stack.h"
#include "study.h"

#define RETURN_TO_SLEEP (50 * MILLISECOND)

static void copy_stack(struct reader *reader, struct watched_thread *thread, struct snapshot *snapshot)
{
    struct address_space *space = thread->process->space;
    uint64_t sp;
    if (!snapshot->arch || !registers_get(&snapshot->registers, snapshot->arch->sp, &sp))
        return;
    if (reader->buffer_size < stack_plan_size(&thread->plan)) {
        free(reader->buffer);
        reader->buffer = xmalloc(reader->buffer_size = stack_plan_size(&thread->plan));
    }
    if (!maps_find(&space->maps, sp))
        space->operations->refresh(space);
    const struct mapping *stack = maps_find(&space->maps, sp);
    sleeping_stack_copy(thread->process->map, thread->proc.task.tid, &thread->plan,
                        stack ? (struct address_span){stack->start, stack->end} : (struct address_span){0},
                        reader->buffer, snapshot);
}

/* The copy is true only if the thread has not run between its start and its end. */
static enum reading copy_asleep(struct reader *reader, struct watched_thread *thread,
                                struct snapshot *snapshot)
{
    switch (proc_files_registers(&thread->proc, live_space_arch(thread->process->space), snapshot)) {
    case PROC_RUNNING:
        return READ_RUNNING;
    case PROC_GONE:
        return READ_GONE;
    case PROC_REFUSED:
        return READ_REFUSED;
    case PROC_ASLEEP:
        break;
    }
    copy_stack(reader, thread, snapshot);

    struct task_stat stat;
    struct schedstat before = thread->progress;
    if (!watched_thread_stat(thread, &stat) || !proc_files_progress(&thread->proc, &thread->progress))
        return READ_GONE;
    return progress_equal(&before, &thread->progress) && thread->thread->state_letter != 'R' ? READ_DONE
                                                                                             : READ_AGAIN;
}

/* "a < b < c" from /proc's lines of "[<0>] a+0x1f/0x40", which only root may read; else the wchan. */
static const char *read_kernel_stack(struct task_id task)
{
    char text[4096], *joined;
    size_t length;
    if (procfs_read(task, "stack", text, sizeof text) <= 0)
        return procfs_read(task, "wchan", text, sizeof text) > 1 ? text_intern(text) : NULL;
    FILE *out = text_stream(&joined, &length);
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && (line = strchr(line, ' '));)
        fprintf(out, "%s%.*s", ftell(out) ? " < " : "", (int)strcspn(line + 1, "+"), line + 1);
    fclose(out);
    AUTO_FREE char *owned = joined;
    return text_intern(owned);
}

static void explain(struct reader *reader, struct watched_thread *thread, const struct snapshot *snapshot)
{
    struct watched_process *process = thread->process;
    char state = thread->thread->state_letter;
    struct wait wait = {.kind = state == 'T' || state == 't' ? WAIT_STOPPED : WAIT_KERNEL};
    if (snapshot->call.active && snapshot->arch && wait.kind != WAIT_STOPPED)
        wait = wait_explain(process->map, snapshot, thread->trace, &process->finder);
    if (state == 'D')
        wait.kernel_stack = read_kernel_stack(thread->proc.task);
    thread->wait = profile_wait(reader->profile, &wait);
}

static bool is_worth_a_stop(const struct reader *reader, const struct watched_thread *thread,
                            const struct snapshot *snapshot)
{
    const struct sampler_options *options = reader->options;
    enum trace_end end = reader->walk.end;
    /* One that is stopped already cannot tell, and has the registers that values hang on. */
    if (thread->thread->state_letter == 'T')
        return options->single || end != TRACE_COMPLETE;
    bool needs_register = end == TRACE_NEEDS_REGISTER || thread->has_values_in_registers;
    if (thread->thread->state_letter != 'S' || (!needs_register && end != TRACE_NO_UNWIND_INFO))
        return false;
    return (options->may_harm && end != TRACE_COMPLETE) ||
           (needs_register && options->method != METHOD_TIMER &&
            call_survives_stop(thread->proc.task, snapshot));
}

/* A stop makes the thread run twice: to the stop, and back to sleep. */
static bool is_back_from_stop(const struct watched_thread *thread, const struct snapshot *snapshot)
{
    const uint64_t *values = snapshot->registers.values;
    return thread->stopped.trace && thread->progress.runs <= thread->stopped.runs + 2 &&
           values[snapshot->arch->sp] == thread->stopped.sp &&
           values[snapshot->arch->pc] == thread->stopped.pc;
}

static void complete_by_stop(struct reader *reader, struct watched_thread *thread,
                             const struct snapshot *asleep)
{
    const struct snapshot *stopped;
    if (is_back_from_stop(thread, asleep)) {
        thread->trace = thread->stopped.trace;
        return;
    }
    settle(reader, thread, asleep);
    unsigned sp = asleep->arch->sp, pc = asleep->arch->pc;
    if (study_stopped(reader, thread, &asleep->call, &stopped) != READ_DONE ||
        stopped->registers.values[sp] != asleep->registers.values[sp])
        return;
    settle(reader, thread, stopped);
    thread->stopped.sp = asleep->registers.values[sp];
    thread->stopped.pc = asleep->registers.values[pc];
    thread->stopped.runs = thread->progress.runs;
    thread->stopped.trace = thread->trace;

    /* Until it sleeps again, it would count as running, and would clear a deadlock of suspicion. */
    struct task_stat stat;
    for (uint64_t end = clock_now() + RETURN_TO_SLEEP;
         proc_files_stat(&thread->proc, &stat) && stat.state == 'R' && clock_now() < end;)
        clock_sleep_until(clock_now() + RETURN_TO_SLEEP / 1000);
}

enum reading read_asleep(struct reader *reader, struct watched_thread *thread)
{
    struct snapshot snapshot;
    thread->is_asleep = false;
    for (int attempt = 1;; attempt++) {
        code_map_catch_up(thread->process->map);
        enum reading reading = copy_asleep(reader, thread, &snapshot);
        if (reading == READ_DONE && (study(reader, thread, &snapshot) || attempt >= MOST_ATTEMPTS))
            break;
        if (reading != READ_DONE && reading != READ_AGAIN)
            return reading;
        if (attempt == MOST_ATTEMPTS)
            return READ_RUNNING;
    }

    if (snapshot.arch && is_worth_a_stop(reader, thread, &snapshot))
        complete_by_stop(reader, thread, &snapshot);
    else
        settle(reader, thread, &snapshot);
    explain(reader, thread, &snapshot);
    if (thread->wait->kind == WAIT_DESCRIPTOR && call_can_be_cut(thread->proc.task, &snapshot))
        thread->risk.seen_in_transfer_at = clock_now();
    if (call_concerns_child(&snapshot))
        thread->risk.forks_until = clock_now() + CHILD_YOUTH;
    thread->is_asleep = true;
    return READ_DONE;
}
