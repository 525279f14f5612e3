/* Samples the threads that are on a CPU with free-running cpu-clock events: one on each CPU where that is
 * allowed, and else an inherited one on each thread that runs. */
#pragma once

#include "per_cpu_timers.h"
#include "per_thread_timers.h"
#include "schedule.h"

struct cpu_timer {
    enum timer_reach reach; /* with TIMER_NONE, the functions below do nothing */
    struct live_events events;
    struct per_cpu_timers on_cpus;
    struct per_thread_timers on_threads; /* unless `events.is_per_cpu` */
};

/* Close it after an error too. */
struct error *cpu_timer_open(struct cpu_timer *timer, const struct targets *targets,
                             const struct selection *selection, uint64_t interval);
void cpu_timer_close(struct cpu_timer *timer);

void cpu_timer_add_process(struct cpu_timer *timer, const struct process_entry *entry);

/* Makes sure that a thread which has run is sampled from now on. False if it cannot be. */
bool cpu_timer_cover(struct cpu_timer *timer, struct live_thread *thread);

/* Suits the periods to the target. Call it at each tick, after cpu_timer_drain and cpu_timer_cover. `runs` is
 * how often all threads have been put on a CPU so far. */
void cpu_timer_adjust(struct cpu_timer *timer, uint64_t runs);

/* Adds the samples so far to their threads' accounts. */
void cpu_timer_drain(struct cpu_timer *timer, struct targets *targets, const struct schedule *schedule);

/* Until the time comes, the samples want draining, or a signal is handled. False in the last case. */
bool cpu_timer_wait(struct cpu_timer *timer, uint64_t until);

/* Whether the timer's copy would hold a stack of this size with room to spare. */
bool cpu_timer_holds(const struct cpu_timer *timer, uint64_t stack_size);
