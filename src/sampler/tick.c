#include "tick.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/target/live_space.h"
#include "hstack/target/refusal.h"
#include "quiet.h"

/* A thread that has run within this time is asked at every tick, and keeps its files and its timer. */
#define ACTIVE_FOR (2 * SECOND)
#define NAME_INTERVAL (SECOND / 4)
/* The end of a tick waits this long for shots. The next tick collects those of threads that had no CPU. */
#define SHOT_WAIT (40 * MICROSECOND)
/* From waking to reading the clock, the sampler may itself have kept a thread from its CPU. */
#define OWN_DELAY (60 * MICROSECOND)
/* A timer that stays silent for this much CPU time is dead, as after the exec of a setuid program. */
#define SILENCE (20 * MILLISECOND)

/* Above this share of a CPU, a thread's state is read from its own CPU along with its stack. */
static const double BUSY_SHARE = 0.05;

static void count(struct ticker *ticker, struct watched_thread *thread, enum thread_state state,
                  uint64_t time)
{
    struct tally_key key = {thread->thread, thread->trace, state == STATE_WAITING ? thread->wait : NULL,
                            state};
    profile_add_sample(ticker->reader->profile, key, time - ticker->run_start,
                       ticker->reader->options->interval);
}

/* It was runnable if it has waited for a CPU for longer than the time since the tick. */
static enum thread_state state_at(struct watched_thread *thread, const struct schedstat *before,
                                  uint64_t tick, uint64_t read_at)
{
    struct schedstat after;
    bool had_waited = peek_progress(&thread->peephole, &after) &&
                      after.queued_ns - before->queued_ns > read_at - tick + OWN_DELAY;
    return had_waited ? STATE_RUNNABLE : STATE_RUNNING;
}

/* Had it been on a CPU at a later one of these ticks, the timer would have fired by then. */
static void pay_owed(struct ticker *ticker, struct watched_thread *thread, enum thread_state first)
{
    for (size_t i = 0; i < thread->owed_ticks.count; i++)
        count(ticker, thread, i == 0 ? first : STATE_RUNNABLE, thread->owed_ticks.items[i]);
    thread->owed_ticks.count = 0;
}

static void collect_shot(struct ticker *ticker, struct watched_thread *thread, uint64_t deadline)
{
    struct timer_shot shot;
    if (!thread->owed_ticks.count || !thread->timer || !await_shot(thread, deadline, &shot))
        return;
    struct reader *reader = ticker->reader;

    enum thread_state state = !shot.is_late ? STATE_RUNNING
                                            : state_at(thread, &thread->progress_when_armed,
                                                       thread->owed_ticks.items[0], shot.time);
    if (state == STATE_RUNNABLE || thread->owed_ticks.count > 1)
        shot.snapshot.kernel_depth = 0; /* they are of the moment after its wait */
    if (read_shot(reader, thread, &shot) == READ_AGAIN && reader->options->method == METHOD_AUTO &&
        read_running(reader, thread) != READ_DONE)
        reader->profile->run.timer_reads++;
    pay_owed(ticker, thread, state);
}

static void end(struct watched_thread *thread, enum reading reading)
{
    struct watched_process *process = thread->process;
    if (reading == READ_REFUSED && !process->refusal)
        process->refusal = refusal_error(thread->peephole.task);
    watched_thread_end(thread);
}

static void count_sleeper(struct ticker *ticker, struct watched_thread *thread)
{
    enum wait_kind kind = thread->wait->kind;
    if (kind != WAIT_MUTEX && kind != WAIT_RWLOCK)
        count(ticker, thread, STATE_WAITING, ticker->now);
    else
        VECTOR_PUSH(&ticker->behind_lock, thread);
}

static bool start_shot(struct ticker *ticker, struct watched_thread *thread)
{
    if (!ticker->uses_timer || thread->is_deep)
        return false;
    if (thread->owed_ticks.count && thread->progress.cpu_ns - thread->progress_when_armed.cpu_ns > SILENCE &&
        !ticker->timer_is_user_only) {
        timer_close(TAKE(thread->timer));
        return false;
    }
    if (!thread->owed_ticks.count && !arm_timer(ticker->reader, thread, ticker->timer_is_user_only))
        return false;
    VECTOR_PUSH(&thread->owed_ticks, ticker->now);
    VECTOR_PUSH(&ticker->shot, thread);
    return true;
}

/* `is_running` is false for a busy thread whose state is yet to be read, from its own CPU. */
static enum reading stop_and_count(struct ticker *ticker, struct watched_thread *thread, bool is_running)
{
    struct schedstat before = thread->progress;
    struct reader *reader = ticker->reader;
    enum reading reading = read_running(reader, thread);
    for (int change = 0; reading == READ_ASLEEP; change++) {
        if (!is_running)
            return READ_ASLEEP;
        /* It fell asleep microseconds after the tick, so it was on its way into that call. */
        reading =
            peek_progress(&thread->peephole, &thread->progress) ? read_asleep(reader, thread) : READ_GONE;
        if (reading == READ_RUNNING)
            reading =
                change < 8 ? read_running(reader, thread) : read_nothing(reader, thread, TRACE_NOT_STOPPED);
    }
    if (reading == READ_DONE) {
        enum thread_state state = state_at(thread, &before, ticker->now, clock_now());
        pay_owed(ticker, thread, state);
        count(ticker, thread, state, ticker->now);
    }
    return reading;
}

static void note_progress(struct ticker *ticker, struct watched_thread *thread,
                          const struct schedstat *progress)
{
    if (thread->looked_at) {
        double elapsed = (double)(ticker->now - thread->looked_at),
               weight = MIN(elapsed / (double)NAME_INTERVAL, 1);
        thread->cpu_share +=
            weight * ((double)(progress->cpu_ns - thread->progress.cpu_ns) / elapsed - thread->cpu_share);
        thread->moved_at = ticker->now;
        peephole_keep(&thread->peephole, PEEK_FILE_COUNT);
    }
    thread->looked_at = ticker->now;
    thread->progress = *progress;
}

static enum reading read_moved(struct ticker *ticker, struct watched_thread *thread)
{
    if (!ticker->uses_timer && thread->makes_system_calls && thread->cpu_share > BUSY_SHARE &&
        !thread->risk.was_cut && !thread->risk.is_mostly_in_kernel) {
        enum reading reading = stop_and_count(ticker, thread, false);
        if (reading != READ_ASLEEP)
            return reading;
        peek_progress(&thread->peephole, &thread->progress);
    }
    enum reading reading = read_asleep(ticker->reader, thread);
    if (reading == READ_DONE) {
        /* It fell asleep before the timer could fire, so it was on its way into that call. */
        pay_owed(ticker, thread, STATE_RUNNING);
        count_sleeper(ticker, thread);
    }
    if (reading != READ_RUNNING)
        return reading;

    thread->moved_at = ticker->now;
    if (ticker->now - thread->named_at > NAME_INTERVAL) {
        thread->named_at = ticker->now;
        if (!watched_thread_stat(thread, &(struct task_stat){0}))
            return READ_GONE;
    }
    return start_shot(ticker, thread) ? READ_DONE : stop_and_count(ticker, thread, true);
}

static bool is_active(const struct ticker *ticker, const struct watched_thread *thread)
{
    return !thread->is_asleep || (thread->moved_at && ticker->now - thread->moved_at < ACTIVE_FOR);
}

/* True if the thread may have run. */
static bool look_at(struct ticker *ticker, struct watched_thread *thread)
{
    collect_shot(ticker, thread, 0);
    if (!thread->looked_at)
        peephole_keep(&thread->peephole, PEEK_SYSCALL);
    struct schedstat progress;
    if (!peek_progress(&thread->peephole, &progress)) {
        end(thread, READ_GONE);
        return true;
    }

    /* One that has been woken and still waits for a CPU has not moved either. */
    struct task_stat stat;
    bool is_unmoved = thread->is_asleep && progress_equal(&progress, &thread->progress);
    if (is_unmoved && thread->cpu_share > BUSY_SHARE && is_active(ticker, thread))
        is_unmoved = peek_stat(&thread->peephole, &stat) && stat.state != 'R';
    if (is_unmoved) {
        if (thread->moved_at && !is_active(ticker, thread)) {
            thread->moved_at = 0;
            peephole_keep(&thread->peephole, PEEK_SYSCALL);
            timer_close(TAKE(thread->timer));
        }
        count_sleeper(ticker, thread);
        return false;
    }
    note_progress(ticker, thread, &progress);
    enum reading reading = read_moved(ticker, thread);
    if (reading != READ_DONE)
        end(thread, reading);
    return true;
}

void tick_process(struct ticker *ticker, struct watched_process *process)
{
    uint64_t clock = quiet_clock(process), known_cpu = 0;
    bool has_run = false;
    VECTOR(struct watched_thread *) idle = {0};
    VECTOR_FOR_EACH (thread, &process->threads) {
        if ((*thread)->thread && (!clock || (*thread)->moved_at || !(*thread)->is_asleep))
            has_run |= look_at(ticker, *thread);
        else if ((*thread)->thread)
            VECTOR_PUSH(&idle, *thread);
        known_cpu += (*thread)->thread ? (*thread)->progress.cpu_ns : 0;
    }

    bool is_quiet = quiet_explains(process, clock, known_cpu, ticker->now);
    VECTOR_FOR_EACH (thread, &idle) {
        if (is_quiet)
            count_sleeper(ticker, *thread);
        else
            has_run |= look_at(ticker, *thread);
    }
    VECTOR_FREE(&idle);
    if (!is_quiet)
        quiet_calibrate(process, clock, ticker->now);

    /* Only a thread that runs can start another, or map anything. */
    if (has_run)
        VECTOR_PUSH(&ticker->stirred, process);
}

static struct wait with_owner_now(struct watched_thread *thread)
{
    struct watched_process *process = thread->process;
    struct wait wait = *thread->wait;
    wait_update_owner(&wait, process->map, live_space_arch(process->space), &process->finder);
    return wait;
}

/* The owner's snapshot shows what held the lock only if the owner was the same before it and after. */
static void count_behind_locks(struct ticker *ticker)
{
    const struct wait *previous = NULL, *counted = NULL;
    VECTOR_FOR_EACH (watched, &ticker->behind_lock) {
        struct watched_thread *thread = *watched;
        if (thread->wait != previous) {
            previous = thread->wait;
            struct wait wait = with_owner_now(thread);
            const struct watched_thread *owner =
                wait.owner ? watched_thread_find(thread->process, wait.owner->tid) : NULL;
            if (owner && wait.owner == previous->owner && !owner->owed_ticks.count)
                wait.owner_trace = owner->trace;
            else
                wait.owner_trace = NULL;
            counted = profile_wait(ticker->reader->profile, &wait);
        }
        thread->wait = counted;
        count(ticker, thread, STATE_WAITING, ticker->now);
    }
    ticker->behind_lock.count = 0;
}

void tick_finish(struct ticker *ticker)
{
    uint64_t deadline = ticker->shot.count ? clock_now() + SHOT_WAIT : 0;
    VECTOR_FOR_EACH (thread, &ticker->shot)
        collect_shot(ticker, *thread, (*thread)->owed_ticks.count == 1 ? deadline : 0);
    ticker->shot.count = 0;
    count_behind_locks(ticker);

    VECTOR_FOR_EACH (process, &ticker->stirred) {
        watched_process_list_threads(*process);
        watched_process_refresh(*process, ticker->now);
    }
    ticker->stirred.count = 0;
}

void tick_collect_owed(struct ticker *ticker, struct watched_process *process, uint64_t deadline)
{
    VECTOR_FOR_EACH (watched, &process->threads) {
        struct watched_thread *thread = *watched;
        while (thread->owed_ticks.count) {
            collect_shot(ticker, thread, clock_now() + MILLISECOND);
            if (!thread->owed_ticks.count)
                break;
            enum reading reading = peek_progress(&thread->peephole, &thread->progress)
                                       ? read_asleep(ticker->reader, thread)
                                       : READ_GONE;
            if (reading == READ_RUNNING && clock_now() > deadline)
                reading = read_nothing(ticker->reader, thread, TRACE_NOT_STOPPED);
            if (reading == READ_DONE)
                pay_owed(ticker, thread, thread->is_asleep ? STATE_RUNNING : STATE_RUNNABLE);
            else if (reading != READ_RUNNING)
                end(thread, reading);
        }
    }
}

void ticker_free(struct ticker *ticker)
{
    VECTOR_FREE(&ticker->shot);
    VECTOR_FREE(&ticker->behind_lock);
    VECTOR_FREE(&ticker->stirred);
}
