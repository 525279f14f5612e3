/* The mounts of a mount namespace, from a mountinfo file. */
#pragma once

#include "hstack/base/cleanup.h"
#include "hstack/base/vector.h"

#define OWN_MOUNTINFO "/proc/self/mountinfo"

struct mount_entry {
    const char *root; /* the folder of the file system that is mounted */
    const char *mount_point;
    const char *type;
    const char *options; /* of the superblock, such as "rw,cpu,cpuacct" */
};

struct mount_table {
    VECTOR(struct mount_entry) mounts;
    char *text; /* the entries point into it */
};

/* The table is empty if the file cannot be read. */
struct mount_table mount_table_read(const char *mountinfo_path);
void mount_table_free(struct mount_table *table);
