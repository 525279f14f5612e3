/* One tick of a sampling run: a snapshot of every thread, as cheaply as each allows. */
#pragma once

#include "reader.h"

struct ticker {
    struct reader *reader;
    uint64_t run_start;
    bool uses_timer, timer_is_user_only;

    uint64_t now;                                /* when this tick began */
    int cpu;                                     /* where the sampler woke for it */
    VECTOR(struct watched_thread *) shot;        /* their timers were armed in this tick */
    VECTOR(struct watched_thread *) behind_lock; /* counted last, once their owners have been read */
    VECTOR(struct watched_process *) stirred;    /* one of their threads has run */
};

void tick_process(struct ticker *ticker, struct watched_process *process);

/* After every process's turn. */
void tick_finish(struct ticker *ticker);

/* At the end of the run: gives runnable threads until `deadline` to be shot. */
void tick_collect_owed(struct ticker *ticker, struct watched_process *process, uint64_t deadline);

/* Adds one snapshot, of the thread's present trace. */
void tick_count(struct ticker *ticker, struct watched_thread *thread, enum thread_state state, uint64_t time);

void ticker_free(struct ticker *ticker);
