#include "single.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/sampler/portrait.h"
#include "hstack/target/refusal.h"

#define SHOT_DEADLINE (20 * MILLISECOND)

enum { PROBES = 8, MOST_CHANGES_OF_STATE = 50, BATCH_SIZE = 512 << 10 };

struct sitter {
    struct watched_thread *thread;
    struct sitting *sitting;
};

/* Threads are copied before any name is looked up, so that their stacks are of nearly one moment. */
struct batch {
    VECTOR(struct sitter) sitters;
    size_t size;
};

/* The first timer takes milliseconds to open, and its copy lacks some values. A thread that has hardly ever
 * been in the kernel is spared both. */
static bool may_be_in_kernel(const struct task_stat *stat)
{
    return stat->system_ticks >= 3 || 3 * stat->system_ticks > stat->user_ticks;
}

static bool shoot(struct reader *reader, struct watched_thread *thread, bool user_only,
                  struct timer_shot *shot)
{
    return arm_timer(reader, thread, user_only) && await_shot(thread, thread->armed_at + SHOT_DEADLINE, shot);
}

static bool is_busy_in_kernel(struct reader *reader, struct watched_thread *thread)
{
    struct timer_shot shot = {0};
    for (int probe = 0; probe < PROBES && !shot.in_kernel && shoot(reader, thread, false, &shot);)
        probe++;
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
    bool wants_timer = method == METHOD_TIMER || (method == METHOD_AUTO && may_be_in_kernel(&stat) &&
                                                  is_busy_in_kernel(reader, thread));
    if (wants_timer && (shoot(reader, thread, false, &shot) || shoot(reader, thread, true, &shot)) &&
        (read_shot(reader, thread, &shot) == READ_DONE || method == METHOD_TIMER))
        return READ_DONE;
    return method == METHOD_TIMER ? READ_ASLEEP : read_running(reader, thread);
}

static enum reading read_once(struct reader *reader, struct watched_thread *thread)
{
    for (int change = 0; change < MOST_CHANGES_OF_STATE; change++) {
        enum reading reading =
            peek_progress(&thread->peephole, &thread->progress) ? read_asleep(reader, thread) : READ_GONE;
        if (reading == READ_RUNNING)
            reading = read_by_best_method(reader, thread);
        if (reading != READ_ASLEEP)
            return reading;
    }
    return read_nothing(reader, thread, TRACE_NOT_STOPPED);
}

static void portray(struct reader *reader, struct batch *batch)
{
    VECTOR_FOR_EACH (sitter, &batch->sitters) {
        struct watched_thread *thread = sitter->thread;
        portrait_take(thread->thread, thread->process->map, &sitter->sitting->snapshot,
                      &sitter->sitting->walk, reader->options->detail);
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
        peephole_keep(&thread->peephole, PEEK_SYSCALL);
        enum reading reading = read_once(reader, thread);
        peephole_close(&thread->peephole);
        timer_close(TAKE(thread->timer));
        if (reading == READ_DONE) {
            batch.size += reader->sitting->size;
            VECTOR_PUSH(&batch.sitters, (struct sitter){thread, TAKE(reader->sitting)});
        } else if (reading == READ_GONE) {
            watched_thread_end(thread);
        } else if (!process->refusal) {
            process->refusal = refusal_error(thread->peephole.task);
        }
        if (batch.size > BATCH_SIZE)
            portray(reader, &batch);
    }
    portray(reader, &batch);
}
