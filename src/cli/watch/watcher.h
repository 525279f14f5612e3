/* One watcher: a process that samples, keeps the last seconds, and writes captures. */
#pragma once

#include "../options.h"
#include "trigger.h"

#include <stdatomic.h>

enum { MOST_HANDED_IDS = 1 << 16 };

struct handed_ids {
    size_t count;
    pid_t items[MOST_HANDED_IDS];
};

/* In memory that all processes of a watch share. Only the active watcher writes the plain members. */
struct watch_state {
    atomic_uint active;    /* the generation that tests the conditions; the first is 0 */
    atomic_uint wanted;    /* the generation that it wants to be started */
    atomic_uint ready;     /* the newest generation that has enough history */
    atomic_bool has_begun; /* the target could be read */

    uint64_t deadline;
    uint64_t captures;
    struct incidents incidents;
    struct handed_ids pids, tids; /* the successor's selection */
};

/* Runs until the watch is over, or the next generation has taken over. Returns the exit status. */
int watcher_run(const struct options *given, struct watch_state *state, unsigned generation);
