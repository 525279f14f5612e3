/* Chooses the periods of the timers on threads, and pauses those timers. */
#include "per_thread_timers.h"

#include "hstack/base/clock.h"

/* A timer on a thread costs it an interrupt of some microseconds for each sample. */
#define SHORTEST_PERIOD (250 * MICROSECOND)
/* A command is likely to start short-lived processes, before there is time to adapt. */
#define COMMAND_PERIOD MILLISECOND
/* A run is taken to see at least this much CPU time. */
#define LEAST_CPU (300 * MILLISECOND)

enum {
    /* A timer on a thread loses the part of a period that is left when the thread or the run ends. With this
     * many periods for each thread, that is under 3% of its time. */
    PERIODS_PER_THREAD = 20,
    /* A change of period loses those parts too, so it must be worth it. */
    SPEED_UP_AT = 2,
    SLOW_DOWN_AT = 8,
};

/* The CPU time that one sample stands for while the timers are on. */
static uint64_t interval_when_on(const struct per_thread_timers *timers)
{
    return timers->duty.is_halved ? timers->interval / 2 : timers->interval;
}

static void change_period(struct per_thread_timers *timers, uint64_t longest)
{
    struct period_range periods = timer_periods_for_threads(interval_when_on(timers), longest);
    timers->period = (periods.least + periods.most) / 2;
    timers->paused_at = 0;
    live_events_change_periods(timers->events, periods.least, periods.most);
}

struct per_thread_timers per_thread_timers_start(struct live_events *events, uint64_t interval)
{
    struct per_thread_timers timers = {events, interval};
    change_period(&timers,
                  events->selection->starts_at_exec ? COMMAND_PERIOD : timer_longest_period(interval));
    return timers;
}

static void adapt_period(struct per_thread_timers *timers, bool must_change)
{
    uint64_t threads = timers->watched_threads + timers->events->replay.table.births;
    uint64_t longest = timer_longest_period(interval_when_on(timers)), period = timers->period;
    uint64_t fair = MAX(timers->cpu_ns, LEAST_CPU) / PERIODS_PER_THREAD / MAX(threads, 1);
    uint64_t wanted = MIN(MAX(fair, SHORTEST_PERIOD), longest);
    bool slows_down =
        timers->cpu_ns > LEAST_CPU && fair >= SLOW_DOWN_AT * period && SPEED_UP_AT * period <= longest;
    if (SPEED_UP_AT * wanted <= period || slows_down || must_change)
        change_period(timers, wanted);
}

void per_thread_timers_adjust(struct per_thread_timers *timers, uint64_t runs)
{
    struct live_events *events = timers->events;
    struct duty_cycle *duty = &timers->duty;
    bool was_halved = duty->is_halved;
    uint64_t count = events->replay.table.living_selected * event_rings_cpu_count(events->rings);
    duty_cycle_update(duty, (struct duty_facts){clock_now(), timers->interval, runs, count});
    adapt_period(timers, duty->is_halved != was_halved);
    if (duty->is_paused == (timers->paused_at != 0))
        return;
    /* Each event may need an interrupt of another CPU, so they change one after the other. */
    uint64_t first = clock_now();
    event_rings_pause(events->rings, duty->is_paused);
    uint64_t last = clock_now();
    duty_cycle_note_change(duty, first + (last - first) / 2);
    timers->paused_at = duty->is_paused ? last : 0;
}

bool per_thread_timers_keep(struct per_thread_timers *timers, const struct live_sample *sample,
                            struct live_thread *thread)
{
    /* An event that was opened during a pause is not paused. */
    if (timers->paused_at && sample->fields.time >= timers->paused_at)
        return false;
    timers->cpu_ns += sample->fields.period;
    return thinning_keeps(thread ? &thread->thinning : &(struct thinning){0},
                          timer_rate_of(interval_when_on(timers), sample->fields.period));
}
