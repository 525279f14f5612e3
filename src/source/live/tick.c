#include "tick.h"

#include "awake.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/os/live_space.h"
#include "hstack/os/permission.h"
#include "quiet.h"
#include "steady.h"

/* A thread that has run within this time is asked at every tick, and keeps its files and its timer. */
#define ACTIVE_FOR (2 * SECOND)
#define NAME_INTERVAL (SECOND / 4)
/* The end of a tick waits this long for shots. The next tick collects those of threads that had no CPU. */
#define SHOT_WAIT (40 * MICROSECOND)

void tick_count(struct ticker *ticker, struct watched_thread *thread, enum thread_state state, uint64_t time)
{
    struct tally_key key = {thread->thread, thread->trace, state == STATE_WAITING ? thread->wait : NULL,
                            state};
    profile_add_sample(ticker->reader->profile, key, time - ticker->run_start,
                       ticker->reader->options->interval);
}

static void end(struct watched_thread *thread, enum reading reading)
{
    struct watched_process *process = thread->process;
    if (reading == READ_REFUSED && !process->refusal)
        process->refusal = permission_error(thread->proc.task);
    watched_thread_end(thread);
}

static void count_sleeper(struct ticker *ticker, struct watched_thread *thread)
{
    enum wait_kind kind = thread->wait->kind;
    if (kind != WAIT_MUTEX && kind != WAIT_RWLOCK)
        tick_count(ticker, thread, STATE_WAITING, ticker->now);
    else
        VECTOR_PUSH(&ticker->behind_lock, thread);
}

static enum reading read_moved(struct ticker *ticker, struct watched_thread *thread)
{
    if (thread->was_seen) {
        thread->moved_at = ticker->now;
        proc_files_keep(&thread->proc, PROC_FILE_COUNT);
    }
    thread->was_seen = true;
    enum reading reading = read_asleep(ticker->reader, thread);
    if (reading == READ_DONE) {
        /* If it fell asleep before its timer could fire, it was on its way into that call. */
        awake_pay_owed(ticker, thread);
        count_sleeper(ticker, thread);
        steady_end(thread);
    }
    if (reading != READ_RUNNING)
        return reading;

    thread->moved_at = ticker->now;
    if (ticker->now - thread->named_at > NAME_INTERVAL) {
        thread->named_at = ticker->now;
        if (!watched_thread_stat(thread, &(struct task_stat){0}))
            return READ_GONE;
    }
    return awake_sample(ticker, thread);
}

/* A thread that was woken and has had no CPU yet still has the stack that it slept with. */
static void count_unmoved(struct ticker *ticker, struct watched_thread *thread, bool was_woken)
{
    if (was_woken)
        tick_count(ticker, thread, STATE_RUNNABLE, ticker->now);
    else
        count_sleeper(ticker, thread);
    if (thread->moved_at && !was_woken && ticker->now - thread->moved_at > ACTIVE_FOR) {
        thread->moved_at = 0;
        proc_files_keep(&thread->proc, PROC_SYSCALL);
        timer_close(TAKE(thread->timer));
    }
}

/* True if the thread may have run. */
static bool look_at(struct ticker *ticker, struct watched_thread *thread)
{
    awake_collect(ticker, thread, 0);
    if (!thread->was_seen)
        proc_files_keep(&thread->proc, PROC_SYSCALL);
    bool was_woken = thread->is_asleep && thread->moved_at && proc_files_is_awake(&thread->proc);
    struct schedstat before = thread->progress;
    enum reading reading = proc_files_progress(&thread->proc, &thread->progress) ? READ_DONE : READ_GONE;
    if (reading == READ_DONE && thread->is_asleep && progress_equal(&before, &thread->progress) &&
        (!was_woken || before.cpu_ns)) {
        count_unmoved(ticker, thread, was_woken);
        return false;
    }
    if (reading == READ_DONE)
        reading = read_moved(ticker, thread);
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
            struct watched_thread *owner =
                wait.owner ? watched_thread_find(thread->process, wait.owner->tid) : NULL;
            bool is_of_this_tick = owner && !owner->owed_ticks.count && !owner->metronome;
            wait.owner_trace = is_of_this_tick && wait.owner == previous->owner ? owner->trace : NULL;
            if (owner)
                steady_end(owner);
            counted = profile_wait(ticker->reader->profile, &wait);
        }
        thread->wait = counted;
        tick_count(ticker, thread, STATE_WAITING, ticker->now);
    }
    ticker->behind_lock.count = 0;
}

void tick_finish(struct ticker *ticker)
{
    uint64_t deadline = ticker->shot.count ? clock_now() + SHOT_WAIT : 0;
    VECTOR_FOR_EACH (thread, &ticker->shot)
        awake_collect(ticker, *thread, (*thread)->owed_ticks.count == 1 ? deadline : 0);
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
            awake_collect(ticker, thread, clock_now() + MILLISECOND);
            if (!thread->owed_ticks.count)
                break;
            enum reading reading = proc_files_progress(&thread->proc, &thread->progress)
                                       ? read_asleep(ticker->reader, thread)
                                       : READ_GONE;
            if (reading == READ_RUNNING && clock_now() > deadline) {
                thread->is_queued = true;
                reading = read_nothing(ticker->reader, thread, TRACE_NOT_STOPPED);
            }
            if (reading == READ_DONE)
                awake_pay_owed(ticker, thread);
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
