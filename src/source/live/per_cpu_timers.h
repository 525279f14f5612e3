/* The cpu-clock events on the CPUs that the target may use, for a user who may sample whole CPUs. */
#pragma once

#include "../records/live_events.h"
#include "targets.h"

struct timed_cpu {
    struct thinning thinning;
    struct timer_phase phase;
    bool has_sleeper; /* a thread that often sleeps has run there since the last tick */
};

struct per_cpu_timers {
    struct event_rings *rings;
    struct timer_rate rate;
    VECTOR(struct timed_cpu) cpus;
    size_t next_varied;
};

/* Starts the timers of the CPUs that a process which has not been polled yet may run on. */
void per_cpu_timers_cover_process(struct per_cpu_timers *timers, pid_t pid);
void per_cpu_timers_cover(struct per_cpu_timers *timers, const struct live_thread *thread);

/* Changes the period on a few of the CPUs where threads sleep. Call it at each tick. */
void per_cpu_timers_vary(struct per_cpu_timers *timers);

/* Whether a sample counts. */
bool per_cpu_timers_keep(struct per_cpu_timers *timers, const struct live_sample *sample);
