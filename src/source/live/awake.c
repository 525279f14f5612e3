#include "awake.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "steady.h"

/* From waking to reading the clock, the sampler may itself have kept a thread from its CPU. */
#define OWN_DELAY (60 * MICROSECOND)
/* A timer that stays silent for this much CPU time is dead, as after the exec of a setuid program. */
#define SILENCE (20 * MILLISECOND)
#define RESTLESS_CYCLE (300 * MICROSECOND)

enum {
    MOST_CHANGES_OF_STATE = 8,
    OWN_RUNS = 4,     /* that a stop and its naps cause */
    STEADY_SHOTS = 8, /* after so many in a row, a thread is taken to have a CPU until a shot comes late */
};

/* /proc says R for both. A thread that has been put on a CPU as often as it has left one is not on one. */
static bool is_waiting_for_cpu(const struct ticker *ticker, struct watched_thread *thread)
{
    struct task_status status;
    struct schedstat progress;
    struct task_stat stat;
    if (thread->prompt_shots >= STEADY_SHOTS || !procfs_status(thread->proc.task, &status))
        return false;
    bool was_preempted = status.involuntary_switches != thread->involuntary_switches;
    thread->involuntary_switches = status.involuntary_switches;
    if (status.state != 'R' || !proc_files_progress(&thread->proc, &progress) || !progress.cpu_ns ||
        progress.runs != status.voluntary_switches + status.involuntary_switches)
        return false;
    /* If the sampler itself has just taken its CPU, it counts as running. */
    return !was_preempted || !proc_files_stat(&thread->proc, &stat) || stat.cpu != ticker->cpu;
}

/* Of the threads on the sampler's CPU, those that waited for longer than the tick has lasted were waiting
 * before it. */
static bool had_waited_before(struct watched_thread *thread, const struct schedstat *before, uint64_t tick,
                              uint64_t read_at)
{
    struct schedstat after;
    return proc_files_progress(&thread->proc, &after) &&
           after.queued_ns - before->queued_ns > read_at - tick + OWN_DELAY;
}

/* Had it been on a CPU at a later one of these ticks, the timer would have fired by then. */
void awake_pay_owed(struct ticker *ticker, struct watched_thread *thread)
{
    for (size_t i = 0; i < thread->owed_ticks.count; i++)
        tick_count(ticker, thread, i == 0 && !thread->is_queued ? STATE_RUNNING : STATE_RUNNABLE,
                   thread->owed_ticks.items[i]);
    thread->owed_ticks.count = 0;
}

void awake_collect(struct ticker *ticker, struct watched_thread *thread, uint64_t deadline)
{
    struct timer_shot shot;
    if (!thread->owed_ticks.count || !thread->timer || !await_shot(thread, deadline, &shot))
        return;
    struct reader *reader = ticker->reader;
    if (thread->shot_generation != thread->process->space->generation) {
        steady_end(thread);
        arm_timer(reader, thread, ticker->timer_is_user_only);
        return;
    }
    uint64_t stack_pointer = shot.snapshot.ranges[0].start;
    thread->prompt_shots = shot.is_late || thread->is_queued ? 0 : thread->prompt_shots + 1;
    if (shot.is_late && !thread->is_queued)
        thread->is_queued =
            had_waited_before(thread, &thread->progress_when_armed, thread->owed_ticks.items[0], shot.time);
    if (thread->is_queued || thread->owed_ticks.count > 1)
        shot.snapshot.kernel_depth = 0; /* they are of the moment after its wait */
    if (read_shot(reader, thread, &shot) == READ_AGAIN &&
        (reader->options->method != METHOD_AUTO || read_running(reader, thread) != READ_DONE))
        reader->profile->run.timer_reads++;
    if (reader->walk.outermost_sp - stack_pointer > REPEATING_STACK_SIZE / 2)
        thread->prompt_shots = MIN(thread->prompt_shots, STEADY_SHOTS);
    awake_pay_owed(ticker, thread);
}

static bool has_live_timer(struct ticker *ticker, struct watched_thread *thread)
{
    if (!ticker->uses_timer || thread->is_deep)
        return false;
    if (!thread->owed_ticks.count)
        return arm_timer(ticker->reader, thread, ticker->timer_is_user_only);
    if (thread->progress.cpu_ns - thread->progress_when_armed.cpu_ns > SILENCE && !ticker->timer_is_user_only)
        timer_close(TAKE(thread->timer));
    return thread->timer;
}

static enum reading read_by_stop(struct reader *reader, struct watched_thread *thread)
{
    enum reading reading = read_running(reader, thread);
    for (int change = 0; reading == READ_ASLEEP; change++) {
        /* It fell asleep microseconds after the tick, so it was on its way into that call. */
        reading =
            proc_files_progress(&thread->proc, &thread->progress) ? read_asleep(reader, thread) : READ_GONE;
        if (reading == READ_RUNNING)
            reading = change < MOST_CHANGES_OF_STATE ? read_running(reader, thread)
                                                     : read_nothing(reader, thread, TRACE_NOT_STOPPED);
    }
    return reading;
}

enum reading awake_sample(struct ticker *ticker, struct watched_thread *thread)
{
    if (steady_sample(ticker, thread))
        return READ_DONE;
    if (!thread->owed_ticks.count)
        thread->is_queued = is_waiting_for_cpu(ticker, thread);
    bool has_timer = has_live_timer(ticker, thread);
    VECTOR_PUSH(&thread->owed_ticks, ticker->now);
    if (has_timer) {
        VECTOR_PUSH(&ticker->shot, thread);
        return READ_DONE;
    }

    struct schedstat before = thread->progress;
    thread->is_restless = (before.runs - thread->runs_when_stopped) * RESTLESS_CYCLE >
                          ticker->now - thread->stopped_at + OWN_RUNS * RESTLESS_CYCLE;
    thread->runs_when_stopped = before.runs;
    thread->stopped_at = ticker->now;
    enum reading reading = read_by_stop(ticker->reader, thread);
    if (reading == READ_DONE) {
        thread->is_queued = thread->is_queued || had_waited_before(thread, &before, ticker->now, clock_now());
        awake_pay_owed(ticker, thread);
    }
    return reading;
}
