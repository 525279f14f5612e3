/* How long cgroups with a CPU quota have been throttled, in cgroup v1 and v2. */
#pragma once

#include "hstack/base/table.h"
#include "hstack/os/mount_table.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Set `proc`, and leave the rest zero. */
struct throttles {
    const char *proc;               /* where procfs is */
    struct mount_table mount_table; /* read on first use */
    TABLE(struct cgroup_throttle) by_path;
};

/* The quotas of the process's cgroup and of those above it; NULL if there are none. */
struct throttle *throttles_find(struct throttles *throttles, pid_t pid);
void throttles_free(struct throttles *throttles);

/* The longest time that any of the quotas has throttled since throttles_find, summed over all CPUs. The
 * files are read once for each value of `now`. */
uint64_t throttle_time(struct throttle *throttle, uint64_t now);
