/* A tick's snapshot of a thread that does not sleep: whether it is on a CPU, and its stack. */
#pragma once

#include "tick.h"

/* Counts the snapshot now, or arms the thread's timer and owes it. */
enum reading awake_sample(struct ticker *ticker, struct watched_thread *thread);

/* Counts the snapshots that are owed, if the timer's shot has come by `deadline`. */
void awake_collect(struct ticker *ticker, struct watched_thread *thread, uint64_t deadline);

/* Counts them with the thread's present trace. */
void awake_pay_owed(struct ticker *ticker, struct watched_thread *thread);
