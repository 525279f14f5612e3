/* Measures one thread, and keeps its figures in the profile. */
#pragma once

#include "event_set.h"
#include "hstack/os/procfs.h"

struct thread_usage {
    struct thread *thread;
    uint64_t start_ticks; /* tells it from a later thread with its id */
    uint64_t since;       /* when its figures begin */
    struct usage baseline;
    bool lacks_kinds; /* the baseline has only the sum of the switches */
    struct schedstat last_seen;

    struct counter *counters; /* NULL until they are attached */
    struct usage head_start;  /* what it had used by then */

    struct throttle *throttle;
    uint64_t throttle_baseline;

    bool lost;    /* it has gone, and its figures are final */
    bool born;    /* during the run */
    bool watched; /* it has run lately */
    uint64_t due; /* for a watched one, the next refresh */
};

/* A thread that started at `born_from` or later, in procfs's ticks, counts from its birth. If `sparing`,
 * the kinds of a sleeper's switches are told apart only from its next reading on. */
void thread_usage_start(struct thread_usage *gauge, uint64_t born_from, bool sparing);

/* Whether it has run since it was last read. One that has not is up to date after this. */
bool thread_usage_has_run(struct thread_usage *gauge);

/* Reads procfs. A thread that has gone keeps its last figures. */
void thread_usage_refresh(struct thread_usage *gauge);

void thread_usage_attach(struct thread_usage *gauge, struct event_set *events, bool from_exec);
void thread_usage_count(struct thread_usage *gauge, struct event_set *events);

/* The length of one of procfs's ticks, and the figures of a `stat` file with its times in nanoseconds. */
uint64_t stat_tick_length(void);
struct usage stat_usage(const struct task_stat *stat);
