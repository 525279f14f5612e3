#include "single.h"

#include "../detailed_stack.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/capture/stop_effects.h"
#include "hstack/os/permission.h"

enum { PROBES = 8, MOST_CHANGES_OF_STATE = 50, BATCH_SIZE = 512 << 10 };

struct sitter {
    struct watched_thread *thread;
    struct sitting *sitting;
};

/* Threads are copied before any name is looked up, so that their stacks are of nearly one moment. */
struct batch {
    VECTOR(struct sitter) sitters;
    size_t size;
    VECTOR(uint32_t) threads_by_trace; /* of all batches so far */
};

/* The first timer takes milliseconds to open, and its copy lacks some values. A thread that has spent little
 * of its life in the kernel, and has read and written little, is spared both. */
static bool may_be_in_kernel(struct task_id task, const struct task_stat *stat)
{
    enum { USER_TICKS_PER_SYSTEM_TICK = 20, MANY_BYTES = 1 << 20 };
    struct task_io io;
    if (stat->system_ticks > 1 && USER_TICKS_PER_SYSTEM_TICK * stat->system_ticks > stat->user_ticks)
        return true;
    return stat->system_ticks && procfs_io(task, &io) && io.bytes_read + io.bytes_written > MANY_BYTES;
}

static bool shoot(struct reader *reader, struct watched_thread *thread, bool user_only,
                  struct timer_shot *shot)
{
    if (!arm_timer(reader, thread, user_only))
        return false;
    for (uint64_t deadline = thread->armed_at + SHOT_DEADLINE; clock_now() < deadline;) {
        if (await_shot(thread, clock_now() + MILLISECOND, shot))
            return true;
        if (!proc_files_is_awake(&thread->proc))
            break;
    }
    return false;
}

static bool is_busy_in_kernel(struct reader *reader, struct watched_thread *thread)
{
    struct timer_shot shot = {0};
    for (int probe = 0; probe < PROBES && !shot.in_kernel; probe++)
        if (!shoot(reader, thread, false, &shot))
            break;
    return shot.in_kernel;
}

static enum reading read_by_best_method(struct reader *reader, struct watched_thread *thread)
{
    enum method method = reader->options->method;
    struct task_stat stat;
    struct timer_shot shot;
    if (!watched_thread_stat(thread, &stat))
        return READ_GONE;
    /* A fresh shot, as the last probe was picked for being in the kernel. */
    bool wants_timer =
        method == METHOD_TIMER || (method == METHOD_AUTO && may_be_in_kernel(thread->proc.task, &stat) &&
                                   is_busy_in_kernel(reader, thread));
    if (wants_timer && (shoot(reader, thread, false, &shot) || shoot(reader, thread, true, &shot)) &&
        (read_shot(reader, thread, &shot) == READ_DONE || method == METHOD_TIMER))
        return READ_DONE;
    if (!proc_files_is_awake(&thread->proc))
        return READ_ASLEEP;
    return method == METHOD_TIMER ? read_nothing(reader, thread, TRACE_NOT_STOPPED)
                                  : read_running(reader, thread);
}

static enum reading read_once(struct reader *reader, struct watched_thread *thread)
{
    for (int change = 0; change < MOST_CHANGES_OF_STATE; change++) {
        enum reading reading =
            proc_files_progress(&thread->proc, &thread->progress) ? read_asleep(reader, thread) : READ_GONE;
        if (reading == READ_RUNNING)
            reading = read_by_best_method(reader, thread);
        if (reading != READ_ASLEEP)
            return reading;
    }
    return read_nothing(reader, thread, TRACE_NOT_STOPPED);
}

static void take_portrait(const struct reader *reader, const struct sitter *sitter)
{
    detailed_stack_build(sitter->thread->thread, sitter->thread->process->map, &sitter->sitting->snapshot,
                         &sitter->sitting->walk, reader->options->detail);
}

/* One more reading, with a stop if the thread's call cannot tell. A pool of threads is never woken for this.
 */
static void complete_values(struct reader *reader, const struct batch *batch, struct sitter *sitter)
{
    struct watched_thread *thread = sitter->thread;
    const struct walk *walk = &sitter->sitting->walk;
    if (!reader->options->detail.arguments || !thread->is_asleep ||
        batch->threads_by_trace.items[thread->trace->id] > 1 ||
        !call_survives_stop(thread->proc.task, &sitter->sitting->snapshot) ||
        !detail_lacks_register(sitter->sitting->snapshot.arch, walk->frames.items, walk->states.items,
                               walk->frames.count))
        return;
    thread->has_values_in_registers = true;
    if (read_asleep(reader, thread) != READ_DONE) {
        thread->is_asleep = true;
        return;
    }
    sitting_free(sitter->sitting);
    sitter->sitting = TAKE(reader->sitting);
    take_portrait(reader, sitter);
}

static void portray(struct reader *reader, struct batch *batch)
{
    do
        VECTOR_PUSH(&batch->threads_by_trace, 0);
    while (batch->threads_by_trace.count < reader->profile->traces.count);
    VECTOR_FOR_EACH (sitter, &batch->sitters)
        batch->threads_by_trace.items[sitter->thread->trace->id]++;

    VECTOR_FOR_EACH (sitter, &batch->sitters) {
        struct watched_thread *thread = sitter->thread;
        take_portrait(reader, sitter);
        complete_values(reader, batch, sitter);
        sitting_free(sitter->sitting);
        struct tally_key key = {thread->thread, thread->trace, thread->wait,
                                thread->is_asleep ? STATE_WAITING : STATE_RUNNING};
        profile_add_sample(reader->profile, key, 0, reader->options->interval);
    }
    VECTOR_FREE(&batch->sitters);
    batch->size = 0;
}

void single_take(struct reader *reader, struct watched_process *process)
{
    struct batch batch = {0};
    VECTOR_FOR_EACH (watched, &process->threads) {
        struct watched_thread *thread = *watched;
        proc_files_keep(&thread->proc, PROC_SYSCALL);
        enum reading reading = read_once(reader, thread);
        proc_files_close(&thread->proc);
        timer_close(TAKE(thread->timer));
        if (reading == READ_DONE) {
            batch.size += reader->sitting->size;
            VECTOR_PUSH(&batch.sitters, (struct sitter){thread, TAKE(reader->sitting)});
        } else if (reading == READ_GONE) {
            watched_thread_end(thread);
        } else if (!process->refusal) {
            process->refusal = permission_error(thread->proc.task);
        }
        if (batch.size > BATCH_SIZE)
            portray(reader, &batch);
    }
    portray(reader, &batch);
    VECTOR_FREE(&batch.threads_by_trace);
}
