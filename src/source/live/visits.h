/* Samples the threads that are on a CPU with ptrace. In each slot a helper wakes on each CPU where they run,
 * at a random moment, and stops the thread that it displaces. */
#pragma once

#include "cpu_timer.h"
#include "poller.h"

struct visited_cpu {
    uint64_t wanted_until; /* a slot */
    bool is_realtime;
};

struct visits {
    struct thread_reader *reader;
    struct targets *targets;
    const struct schedule *schedule;
    VECTOR(struct visited_cpu) cpus;
    uint64_t next_slot; /* the first that has had no visits */
    VECTOR(struct stop_candidate) candidates;
    uint64_t collect_at; /* when the results should be in, or 0 */
};

/* Sends the visits of the targets' current slot, and some of those that were missed. */
void visits_send(struct visits *visits, const struct poller *poller);

/* Adds the results so far to their threads' accounts. */
void visits_collect(struct visits *visits, const struct cpu_timer *timer);

void visits_free(struct visits *visits);
