/* Opens files below a target's root, with hstack's rights or with the target's. */
#include "hstack/os/target_root.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/file.h"
#include "hstack/base/memory.h"
#include "path_walk.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/openat2.h>
#include <stdbool.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>

/* Magic links such as /proc/self/exe are refused: they lead to hstack's own files, whatever the fsuid. */
static int find(const struct target_root *root, const char *path)
{
    bool rooted = root && root->fd >= 0;
    struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                           .resolve = RESOLVE_NO_MAGICLINKS | (rooted ? RESOLVE_IN_ROOT : 0)};
    int folder = rooted ? root->fd : AT_FDCWD;
    int fd = (int)syscall(SYS_openat2, folder, path, &how, sizeof how);
    /* It is missing before Linux 5.6, older seccomp profiles forbid it, and any rename can make it give up.
     */
    return fd < 0 && (errno == ENOSYS || errno == EPERM || errno == EAGAIN) ? path_walk(folder, path) : fd;
}

int target_root_open(const struct target_root *root, const char *path)
{
    return file_reopen_regular(find(root, path));
}

static int open_with_ids(const struct target_root *root, const char *path)
{
    setfsgid(root->gid);
    setfsuid(root->uid);
    /* These calls report no failure. With -1 they change nothing, and return the current id. */
    bool changed = (gid_t)setfsgid(-1) == root->gid && (uid_t)setfsuid(-1) == root->uid;
    int fd = changed ? target_root_open(root, path) : -1;
    int code = changed ? errno : EACCES;
    setfsuid(geteuid());
    setfsgid(getegid());
    errno = code;
    return fd;
}

int target_root_open_as_owner(const struct target_root *root, const char *path)
{
    if (!root) {
        errno = EACCES;
        return -1;
    }
    if (root->uid == geteuid() || root->uid == 0)
        return target_root_open(root, path);

    int own_count = getgroups(0, NULL);
    AUTO_FREE gid_t *own_groups = xcalloc((size_t)own_count + 1, sizeof(gid_t));
    if (getgroups(own_count, own_groups) < 0 || setgroups(root->group_count, root->groups))
        return -1;
    int fd = open_with_ids(root, path), code = errno;
    setgroups((size_t)own_count, own_groups);
    errno = code;
    return fd;
}
