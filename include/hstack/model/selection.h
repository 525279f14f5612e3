/* Which live threads to look at. */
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
    bool starts_at_exec; /* pids[0] is hstack's own child, and waits to exec: it counts from then on */
};
