/* Which threads to look at. */
#pragma once

#include "hstack/base/vector.h"

#include <stdbool.h>
#include <sys/types.h>

struct selection {
    VECTOR(pid_t) pids; /* a thread's id means that thread alone */
    VECTOR(pid_t) tids; /* if there are any, only these */
    bool children;
    bool all;
    const char *cgroup;
    bool starts_at_exec;        /* pids[0] is hstack's child, and is measured from its exec */
    VECTOR(const char *) names; /* processes that come to have one of these are selected too */
    pid_t supervisor;           /* of a watch, or 0: it and its watchers are hstack's own */
    bool is_inherited;          /* the ids come from an earlier run, so it is no error if they have ended */
};

/* For tasks that come from perf records or a file, not from a scan of /proc. NULL selects all. */
bool selection_takes_process(const struct selection *selection, pid_t pid);
bool selection_takes(const struct selection *selection, bool takes_its_process, pid_t tid);
