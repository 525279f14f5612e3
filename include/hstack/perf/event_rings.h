/* Has the kernel take a snapshot at every Nth event, and hands its records out in time order. Each CPU has
 * one ring for samples and one for mappings, forks and execs, so that a flood of samples loses none of those.
 */
#pragma once

#include "hstack/base/error.h"
#include "hstack/perf/perf_event.h"

#include <sched.h>

struct event_rings;

/* A `period` of 0 picks one that suits the event. Watches nothing yet. */
struct error *event_rings_open(const char *event, uint64_t period, struct event_rings **out);
void event_rings_close(struct event_rings *rings);

const struct perf_event_attr *event_rings_attributes(const struct event_rings *rings);

/* Has every CPU report the mappings, forks and execs of whatever it runs. False if this user may not. */
bool event_rings_watch_cpus(struct event_rings *rings);

/* After that: samples whatever runs on these CPUs, beside those sampled already. NULL means all. */
void event_rings_sample_cpus(struct event_rings *rings, const cpu_set_t *cpus);

bool event_rings_samples_cpu(const struct event_rings *rings, int cpu);

/* Starts the timer of such a CPU afresh, with another period. */
void event_rings_restart_cpu(struct event_rings *rings, int cpu, uint64_t period);

struct watch {
    bool changes; /* its mappings, forks and execs */
    bool samples;
    bool new_threads; /* samples of those too */
    bool children;
    bool from_exec;
    uint64_t period; /* of the samples, or 0 for that of the rings */
};

/* Gives 0 or an errno value, which is ESRCH if the thread has ended. */
int event_rings_watch(struct event_rings *rings, pid_t tid, struct watch watch);

/* Closes the events that sample threads. Those opened from now on have this period. */
void event_rings_change_period(struct event_rings *rings, uint64_t period);

/* Switches the sampling events off, or on again. Each keeps what is left of its period. */
void event_rings_pause(struct event_rings *rings, bool is_paused);

size_t event_rings_cpu_count(const struct event_rings *rings);

/* Until a ring wants reading, the time comes, or a signal is handled. False in the last case. */
bool event_rings_wait(struct event_rings *rings, uint64_t until);

struct ring_record {
    const struct perf_event_header *header; /* NULL if there is none; valid until the next call */
    size_t cpu;
};

/* The oldest record from before `horizon`, which must have passed before the first call with it. */
struct ring_record event_rings_next(struct event_rings *rings, uint64_t horizon);

struct ring_losses {
    uint64_t samples, changes;
    bool throttled;
    bool misses_cores; /* some kind of core has no such event */
};

/* Up to the last record that was handed out. */
struct ring_losses event_rings_losses(const struct event_rings *rings);

/* Ends the sampling. Gives all the samples that were lost, those after the last record too. */
uint64_t event_rings_stop(struct event_rings *rings);
