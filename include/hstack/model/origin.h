/* Whose files a target's paths name: the root that they start from, and the user that it ran as. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

struct origin {
    int root; /* a folder's descriptor, or -1 where the target's root is ours */
    uid_t uid;
    gid_t gid;
    gid_t *groups;
    size_t group_count;
};

/* Opens a regular file for reading, or gives -1 and errno. Links cannot lead out of the root. */
int origin_open(const struct origin *origin, const char *path);

/* The same, but only if the target's user may read it. For files whose content is shown. */
int origin_open_as_owner(const struct origin *origin, const char *path);

void origin_free(struct origin *origin);
