/* Tests the conditions of --when on a live profile, so that one incident sets off one capture. */
#pragma once

#include "../condition.h"
#include "hstack/model/profile.h"

enum { REMEMBERED_DEADLOCKS = 256 };

/* What has been seen so far, which one watcher leaves to the next. Times are of CLOCK_MONOTONIC. */
struct incidents {
    uint64_t captured_until;
    uint64_t lasts_until[CONDITION_KIND_COUNT]; /* a condition that holds before this is the same incident */
    uint64_t deadlocks[REMEMBERED_DEADLOCKS];
    size_t deadlock_count;
};

struct cpu_reading {
    uint64_t time, cpu_ns;
};

/* Set the first four, and the rest to zero. */
struct trigger_tester {
    const struct watch_options *options;
    const struct profile *profile;
    struct incidents *incidents;
    uint64_t started_at; /* the profile's time 0 */

    VECTOR(struct cpu_reading) readings;
    uint64_t stalls_tested_at;
    size_t deadlocks_tested;
};

/* Times are the profile's. */
struct trigger {
    char *text;           /* NULL if there is none */
    uint64_t start, time; /* the condition began to build up, and it held */
};

/* How often triggers_test should be called, and how long ago a stall that it finds may have ended. */
#define TRIGGER_INTERVAL (50 * MILLISECOND)
#define OLDEST_STALL (2 * SECOND)

/* The first trigger of a new incident since the last call. `is_last` says that the profile is complete. */
struct trigger triggers_test(struct trigger_tester *tester, bool is_last);

/* For a watcher that has yet to take over: it only gathers what later tests need. */
void triggers_prepare(struct trigger_tester *tester);

void trigger_tester_free(struct trigger_tester *tester);
