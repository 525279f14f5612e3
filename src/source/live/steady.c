#include "steady.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"

#define LONGEST_INTERVAL (2 * MILLISECOND)

enum {
    SHOTS_TO_QUALIFY = 50,
    SHOTS_PER_PERIOD = 50,
    OLDEST_SHOT = 3, /* in intervals; two ticks can fall within one period */
};

/* A little under the interval, so that shots never run out; and at random, so that no program keeps step. */
static uint64_t pick_period(uint64_t interval)
{
    return (uint64_t)((double)interval * (0.93 + 0.04 * drand48()));
}

void steady_end(struct watched_thread *thread)
{
    timer_close(TAKE(thread->metronome));
    thread->prompt_shots = 0;
}

static bool take_recent(struct watched_thread *thread, uint64_t oldest, struct timer_shot *shot)
{
    while (timer_take(thread->metronome, shot))
        if (shot->time >= oldest)
            return true;
    return false;
}

bool steady_sample(struct ticker *ticker, struct watched_thread *thread)
{
    uint64_t interval = ticker->reader->options->interval, oldest = ticker->now - OLDEST_SHOT * interval;
    if (interval > LONGEST_INTERVAL || ticker->timer_is_user_only || thread->owed_ticks.count)
        return false;
    if (!thread->metronome && thread->prompt_shots >= SHOTS_TO_QUALIFY) {
        thread->metronome =
            timer_open(thread->proc.task.tid,
                       (struct timer_options){.kernel_frames = true, .period = pick_period(interval)});
        thread->metronome_started_at = ticker->now;
        thread->prompt_shots = thread->metronome ? thread->prompt_shots : 0;
    }
    if (thread->metronome && thread->shot_generation != thread->process->space->generation)
        steady_end(thread);
    if (!thread->metronome || thread->metronome_started_at > oldest)
        return false;

    struct timer_shot shot;
    if (!take_recent(thread, oldest, &shot) || read_shot(ticker->reader, thread, &shot) != READ_DONE) {
        steady_end(thread);
        return false;
    }
    if (++thread->prompt_shots % SHOTS_PER_PERIOD == 0)
        timer_set_period(thread->metronome, pick_period(interval));
    tick_count(ticker, thread, STATE_RUNNING, ticker->now);
    return true;
}
