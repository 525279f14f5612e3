/* The durations that the live sampler depends on, each with its reason. */
#pragma once

#include "hstack/base/clock.h"

/* A thread that has run within this time is likely to run again. It keeps its files open, and is polled at
 * every tick. */
#define ACTIVE_FOR (2 * SECOND)

/* A woken thread shows no progress until it gets a CPU, so the state of a sleeper is read again this often.
 */
#define ACTIVE_RECHECK (20 * MILLISECOND)
#define IDLE_RECHECK (5 * SECOND)

/* Idle threads are asked for their progress this often, even if their process's clock shows none. */
#define IDLE_SCAN SECOND

/* The scheduler reports a wait for a CPU only once it is over. Most are over within this time, which is also
 * a cgroup's usual throttling period. */
#define QUEUE_LAG (100 * MILLISECOND)

/* The scheduler brings a running thread's CPU time up to date at its own ticks, usually 250 a second. */
#define SCHEDULER_TICK (4 * MILLISECOND)

/* A thread that runs this long between sleeps is not misread by a stop that comes a time slice late. */
#define STEADY_RUN (10 * MILLISECOND)

/* A single snapshot waits this long for a thread to get a CPU. A tick waits less, so that a run can end. */
#define SINGLE_WAIT (250 * MILLISECOND)
#define TICK_WAIT (50 * MILLISECOND)

/* Reading the owner of a lock takes a timer or a stop of its own, so it is done no more often than this. */
#define OWNER_INTERVAL (5 * MILLISECOND)

#define DEADLOCK_INTERVAL (250 * MILLISECOND)

/* A thread that was stopped in its sleep is back in it within this time. */
#define RETURN_TO_SLEEP (50 * MILLISECOND)
