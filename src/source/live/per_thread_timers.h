/* The inherited cpu-clock events on the threads that run, for a user who may not sample whole CPUs. */
#pragma once

#include "../records/live_events.h"
#include "duty_cycle.h"
#include "targets.h"

struct per_thread_timers {
    struct live_events *events;
    uint64_t interval;
    uint64_t period; /* the threads' own periods lie around it */
    struct duty_cycle duty;
    uint64_t paused_at;               /* or 0 */
    uint64_t watched_threads, cpu_ns; /* so far */
};

struct per_thread_timers per_thread_timers_start(struct live_events *events, uint64_t interval);

/* Suits the period to the threads, and pauses the timers or lets them go on. Call it at each tick. `runs` is
 * how often all threads have been put on a CPU so far. */
void per_thread_timers_adjust(struct per_thread_timers *timers, uint64_t runs);

/* Whether a sample counts. `thread` is NULL for one that has had none so far. */
bool per_thread_timers_keep(struct per_thread_timers *timers, const struct live_sample *sample,
                            struct live_thread *thread);
