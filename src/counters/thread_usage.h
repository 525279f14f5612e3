/* Measures one thread, and keeps its figures in the profile. */
#pragma once

#include "event_set.h"
#include "hstack/os/procfs.h"

/* The latest figures of a task, from its birth. */
struct task_lifetime {
    uint64_t start_ticks; /* its starttime, which tells it from a later task with the same tid */
    uint64_t read_at;
    struct usage usage;
};

struct thread_usage {
    struct thread *thread;
    struct task_lifetime lifetime;
    uint64_t since; /* when its figures begin */
    struct usage baseline;
    bool lacks_kinds; /* the baseline does not divide its switches into voluntary and involuntary */
    struct schedstat last_seen;

    struct counter *counters;     /* NULL until they are attached */
    struct usage before_counters; /* what it had used when they were attached */

    struct throttle *throttle;
    uint64_t throttle_baseline;

    bool gone;       /* from procfs, so its figures are final */
    bool born;       /* during the run */
    bool after_exec; /* an earlier thread of the profile was the same task */
    bool active;     /* it has run lately */
    uint64_t due;    /* when an active thread is read next */
};

/* A thread whose starttime is `born_from` or later counts from its birth. With `skips_status`, a sleeping
 * thread's voluntary and involuntary switches count only from its next reading.
 *
 * An exec ends a thread of the profile and adds another. `earlier` is the last reading with this tid, or
 * NULL: if it is of the same task, the figures go on from there. */
void thread_usage_start(struct thread_usage *entry, uint64_t born_from, bool skips_status,
                        const struct task_lifetime *earlier);

/* Whether it has run since it was last read. If not, this brings its wall time up to date. */
bool thread_usage_has_run(struct thread_usage *entry);

/* Reads procfs. A thread that has gone keeps its last figures. */
void thread_usage_refresh(struct thread_usage *entry);

void thread_usage_attach(struct thread_usage *entry, struct event_set *events, bool from_exec);
void thread_usage_count(struct thread_usage *entry, struct event_set *events);

/* The figures of a `stat` file, with its times in nanoseconds. */
struct usage stat_usage(const struct task_stat *stat);
