/* Decides when the timers on threads are paused. It reads nothing but its arguments. */
#include "duty_cycle.h"

#include "hstack/base/clock.h"
#include "hstack/base/memory.h"

#include <stdlib.h>

/* A longer period seldom ends before the scheduler's own tick, so the clock is seldom reprogrammed. */
#define LONGEST_INTERVAL (4 * MILLISECOND)
/* Pausing an event may interrupt its thread, so each one makes a pause this much longer. */
#define PAUSE_PER_EVENT (125 * MICROSECOND)
#define LONGEST_PAUSE (25 * MILLISECOND)
#define COUNTING_TIME (20 * MILLISECOND)
/* In a virtual machine, a run with a timer costs some 10 us more. */
#define DEAR_RUN_INTERVAL (200 * MICROSECOND)

enum { HYSTERESIS = 4 };

static void add_time(struct duty_cycle *duty, uint64_t now, bool was_paused)
{
    int64_t lasted = (int64_t)(now - duty->changed_at), most = 4 * LONGEST_PAUSE;
    if (duty->is_halved)
        duty->surplus = MAX(-most, MIN(duty->surplus + (was_paused ? -lasted : lasted), most));
    duty->changed_at = now;
}

void duty_cycle_note_change(struct duty_cycle *duty, uint64_t time)
{
    add_time(duty, time, !duty->is_paused);
}

void duty_cycle_update(struct duty_cycle *duty, struct duty_facts facts)
{
    uint64_t pause = facts.events * PAUSE_PER_EVENT, counted = facts.now - duty->counted_since;
    add_time(duty, facts.now, duty->is_paused);
    if (counted >= COUNTING_TIME) {
        uint64_t runs = (facts.runs - duty->runs_before) * (duty->is_halved ? HYSTERESIS : 1);
        duty->is_halved = duty->counted_since && facts.interval < LONGEST_INTERVAL &&
                          pause <= LONGEST_PAUSE && runs * DEAR_RUN_INTERVAL >= counted;
        duty->counted_since = facts.now;
        duty->runs_before = facts.runs;
    }
    /* The turning points are random, so that no program keeps step with the pauses. */
    int64_t turn = (int64_t)(drand48() * (double)MAX(pause, facts.interval));
    duty->is_paused = duty->is_halved && duty->surplus > (duty->is_paused ? -turn : turn);
}
