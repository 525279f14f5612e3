/* How a target's paths are resolved: its root folder, and the user and groups that it ran as. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

#define UNKNOWN_USER ((uid_t)-1)

struct target_root {
    int fd; /* a folder's descriptor, or -1 where the target's root is ours */
    uid_t uid;
    gid_t gid;
    gid_t *groups;
    size_t group_count;
};
