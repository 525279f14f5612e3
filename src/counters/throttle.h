/* How long cgroups with a CPU quota have been held back, in cgroup v1 and v2. */
#pragma once

#include "hstack/base/vector.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct cgroup_mount {
    char *root, *folder;
    bool is_v2;
};

/* Set `proc`, and leave the rest zero. */
struct throttles {
    const char *proc; /* where procfs is */
    bool mounts_read;
    VECTOR(struct cgroup_mount) mounts;
    struct throttle *by_path;
};

/* The quotas of the process's cgroup and of those above it; NULL if there are none. */
struct throttle *throttles_find(struct throttles *throttles, pid_t pid);
void throttles_free(struct throttles *throttles);

/* Since it was first found, under the tightest of the quotas; the kernel adds up the time of all CPUs. The
 * files are read once for each value of `now`. */
uint64_t throttle_time(struct throttle *throttle, uint64_t now);
