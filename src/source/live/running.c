/* Reads a running thread, by the timer or by a stop. */
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/capture/stop_effects.h"
#include "hstack/os/live_space.h"
#include "study.h"

#include <math.h>
#include <sched.h>

/* A thread on another CPU is shot within this time. */
#define PROMPT (120 * MICROSECOND)
#define RISK_LASTS SECOND
#define LONGEST_BURST (500 * MICROSECOND)
#define TRANSFER_WATCH (2 * MILLISECOND)

/* A thread that works in short bursts is often asleep again by the time its timer is armed, and a fixed delay
 * would then always hit the same part of the next burst. A random one, of several bursts, does not. */
static uint64_t pick_extra_delay(const struct watched_thread *thread, uint64_t interval)
{
    enum { BURSTS = 8 };
    uint64_t runs = thread->progress.runs - thread->progress_when_armed.runs;
    uint64_t cpu = thread->progress.cpu_ns - thread->progress_when_armed.cpu_ns;
    if (!thread->armed_at || runs < 2 || cpu / runs > LONGEST_BURST)
        return 0;
    /* The shot should come before the next tick. */
    double burst = (double)cpu / (double)runs;
    double cpu_per_tick = (double)cpu * (double)interval / (double)(clock_now() - thread->armed_at);
    double bursts = floor(MIN(BURSTS, cpu_per_tick / 3 / burst));
    return (uint64_t)(drand48() * bursts * burst);
}

bool arm_timer(struct reader *reader, struct watched_thread *thread, bool user_only)
{
    if (!thread->timer) {
        struct timer_options options = {user_only, .kernel_frames = !user_only && !reader->options->single};
        thread->timer = timer_open(thread->proc.task.tid, options);
    }
    if (thread->timer)
        timer_arm(thread->timer, user_only || reader->options->single
                                     ? 0
                                     : pick_extra_delay(thread, reader->options->interval));
    thread->armed_at = clock_now();
    if (!thread->metronome)
        thread->shot_generation = thread->process->space->generation;
    thread->progress_when_armed = thread->progress;
    return thread->timer;
}

bool await_shot(struct watched_thread *thread, uint64_t deadline, struct timer_shot *shot)
{
    for (uint64_t now = 0; !timer_take(thread->timer, shot);) {
        if (now >= deadline)
            return false;
        now = clock_now();
        uint64_t waited = now - thread->armed_at;
        if (waited > PROMPT / 3) /* it may be waiting for our CPU */
            clock_sleep_until(MIN(now + MIN(waited, MILLISECOND), deadline));
    }
    return true;
}

enum reading read_shot(struct reader *reader, struct watched_thread *thread, const struct timer_shot *shot)
{
    /* The kernel's copy also ends at the first page that the thread has never touched. */
    bool will_do = study(reader, thread, &shot->snapshot) && reader->walk.end != TRACE_COPY_ENDED;
    settle(reader, thread, &shot->snapshot);
    reader->profile->run.timer_reads += will_do;
    return will_do ? READ_DONE : READ_AGAIN;
}

/* A thread that writes much to a pipe or a socket soon sleeps in such a write. */
static void watch_for_transfer(struct watched_thread *thread)
{
    const struct arch *arch = live_space_arch(thread->process->space);
    for (uint64_t end = clock_now() + TRANSFER_WATCH; clock_now() < end; sched_yield()) {
        struct snapshot snapshot;
        if (proc_files_registers(&thread->proc, arch, &snapshot) == PROC_ASLEEP &&
            call_can_be_cut(thread->proc.task, &snapshot)) {
            thread->risk.seen_in_transfer_at = clock_now();
            return;
        }
    }
}

static bool stop_would_harm(struct watched_thread *thread)
{
    struct stop_risk *risk = &thread->risk;
    struct task_stat stat;
    uint64_t now = clock_now();
    if (now - risk->judged_at > RISK_LASTS / 10 && watched_thread_stat(thread, &stat)) {
        uint64_t user = stat.user_ticks - risk->user_ticks, system = stat.system_ticks - risk->system_ticks;
        bool was_mostly_in_kernel = risk->is_mostly_in_kernel;
        risk->is_mostly_in_kernel = user + system ? system > user : was_mostly_in_kernel;
        risk->reads_device =
            risk->is_mostly_in_kernel && may_read_cuttable_device(thread->proc.task, &risk->reads);
        if (risk->is_mostly_in_kernel && !was_mostly_in_kernel && !risk->reads_device)
            watch_for_transfer(thread);
        risk->judged_at = now;
        risk->user_ticks = stat.user_ticks;
        risk->system_ticks = stat.system_ticks;
    }
    bool transfers = risk->seen_in_transfer_at && risk->seen_in_transfer_at + RISK_LASTS > now;
    return risk->was_cut || risk->reads_device || (risk->is_mostly_in_kernel && transfers);
}

/* An ordinary user's timer waits for user code. If it fires at once, that is where the thread was. */
static enum reading read_without_stop(struct reader *reader, struct watched_thread *thread,
                                      enum trace_end why)
{
    struct timer_shot shot;
    bool is_own = !thread->timer;
    bool was_shot = reader->options->method != METHOD_PTRACE && arm_timer(reader, thread, true) &&
                    await_shot(thread, thread->armed_at + (is_own ? PROMPT : SHOT_DEADLINE), &shot);
    if (was_shot)
        read_shot(reader, thread, &shot);
    else
        read_nothing(reader, thread, why);
    if (is_own)
        timer_close(TAKE(thread->timer));
    return READ_DONE;
}

static enum reading read_refused(struct reader *reader, struct watched_thread *thread)
{
    struct task_id task = thread->proc.task;
    struct task_status status;
    struct task_stat stat, tracer = {.name = "??"};
    if (!watched_thread_stat(thread, &stat) || stat.is_exiting || !procfs_status(task, &status))
        return READ_GONE;
    if (!status.tracer)
        return READ_REFUSED;
    procfs_stat((struct task_id){status.tracer, status.tracer}, &tracer);
    profile_note(reader->profile,
                 "process %d is traced by %s (pid %d), so its running threads cannot be stopped", task.pid,
                 tracer.name, status.tracer);
    bool may_see_kernel = reader->options->method != METHOD_PTRACE && !thread->timer;
    if (may_see_kernel)
        arm_timer(reader, thread, false);
    return read_without_stop(reader, thread, TRACE_TRACED);
}

enum reading read_running(struct reader *reader, struct watched_thread *thread)
{
    thread->is_asleep = false;
    if (!reader->options->may_harm && stop_would_harm(thread))
        return read_without_stop(reader, thread, TRACE_STOP_WOULD_HARM);

    const struct snapshot *snapshot;
    enum reading reading = study_stopped(reader, thread, NULL, &snapshot);
    /* Another hstack lets go within microseconds. */
    for (int attempt = 1; reading == READ_REFUSED && attempt < MOST_ATTEMPTS / 2; attempt++) {
        clock_sleep_until(clock_now() + PROMPT);
        reading = study_stopped(reader, thread, NULL, &snapshot);
    }
    if (reading == READ_UNSAFE)
        return read_without_stop(reader, thread, TRACE_STOP_WOULD_HARM);
    if (reading == READ_REFUSED)
        return read_refused(reader, thread);
    if (reading == READ_RUNNING)
        return watched_thread_stat(thread, &(struct task_stat){0})
                   ? read_nothing(reader, thread, TRACE_NOT_STOPPED)
                   : READ_GONE;
    if (reading != READ_DONE)
        return reading;

    uint64_t sp = snapshot->arch ? snapshot->registers.values[snapshot->arch->sp] : 0;
    thread->is_deep = reader->walk.outermost_sp - sp > TIMER_STACK_SIZE;
    settle(reader, thread, snapshot);
    return READ_DONE;
}
