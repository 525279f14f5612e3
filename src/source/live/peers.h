/* Adds the other ends to the waits of live threads, and finds the deadlocks that run through them. */
#pragma once

#include "thread_reader.h"

/* Set `targets`, and the rest to zero. */
struct peer_finder {
    struct targets *targets;
    struct peer_search *search;      /* NULL until a wait needs one */
    VECTOR(struct task_id) suspects; /* threads that seemed to be in a deadlock */
    uint64_t next_update;
};

/* Adds the peers to the wait of a sleeping thread. What it reads is used again until peers_end_search. */
void peers_add(struct peer_finder *finder, struct live_thread *thread);
void peers_end_search(struct peer_finder *finder);

/* During a run: does the same for all threads, in 1% of the time, or 10% while a deadlock is suspected. */
void peers_update(struct peer_finder *finder, uint64_t now);

/* Reads the suspects and all that they wait for twice more, and adds each certain deadlock to the profile. */
void peers_find_deadlocks(struct peer_finder *finder);

void peers_free(struct peer_finder *finder);
