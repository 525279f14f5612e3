/* Looks at each thread in /proc: what the scheduler has counted, and where it sleeps. */
#pragma once

#include "thread_reader.h"

struct poller {
    struct thread_reader *reader;
    struct targets *targets;
    bool is_counting; /* false before the run: a poll then only sets the baseline */
    uint64_t now, owner_read_at;
    uint64_t runs; /* how often all threads have been put on a CPU since their first polls */

    /* Of the latest poll. */
    VECTOR(struct live_thread *) active; /* those that have run of late */
    VECTOR(struct live_thread *) behind_lock, idle;
    bool has_owned_wait; /* a thread waits for another, as for a lock or in a join */
};

/* Adds a poll in the targets' current slot to each thread's account. Finds the threads born since. */
void poller_poll(struct poller *poller, uint64_t now);

/* Whether the thread of a tally still sleeps in that wait, behind the same owner. For deadlocks_find. */
bool poller_is_unmoved(void *poller, const struct tally *tally);

void poller_free(struct poller *poller);
