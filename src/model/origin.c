#include "hstack/model/origin.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/file.h"
#include "hstack/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/openat2.h>
#include <stdbool.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>

/* Links such as /proc/self/exe would lead to hstack's own files, which its own process may always read. */
static int find(const struct origin *origin, const char *path)
{
    bool rooted = origin && origin->root >= 0;
    struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                           .resolve = RESOLVE_NO_MAGICLINKS | (rooted ? RESOLVE_IN_ROOT : 0)};
    int fd = (int)syscall(SYS_openat2, rooted ? origin->root : AT_FDCWD, path, &how, sizeof how);
    if (fd < 0 && errno == ENOSYS && !rooted) /* before Linux 5.6 */
        return open(path, O_PATH | O_CLOEXEC);
    return fd;
}

int origin_open(const struct origin *origin, const char *path)
{
    return file_reopen_regular(find(origin, path));
}

static int open_with_ids(const struct origin *origin, const char *path)
{
    setfsgid(origin->gid);
    setfsuid(origin->uid);
    /* These calls report no failure, but a call that cannot succeed gives the id in force. */
    bool changed = (gid_t)setfsgid(-1) == origin->gid && (uid_t)setfsuid(-1) == origin->uid;
    int fd = changed ? origin_open(origin, path) : -1;
    int code = changed ? errno : EACCES;
    setfsuid(geteuid());
    setfsgid(getegid());
    errno = code;
    return fd;
}

int origin_open_as_owner(const struct origin *origin, const char *path)
{
    if (!origin) {
        errno = EACCES;
        return -1;
    }
    if (origin->uid == geteuid() || origin->uid == 0)
        return origin_open(origin, path);

    int own_count = getgroups(0, NULL);
    AUTO_FREE gid_t *own_groups = xcalloc((size_t)own_count + 1, sizeof(gid_t));
    if (getgroups(own_count, own_groups) < 0 || setgroups(origin->group_count, origin->groups))
        return -1;
    int fd = open_with_ids(origin, path), code = errno;
    setgroups((size_t)own_count, own_groups);
    errno = code;
    return fd;
}

void origin_free(struct origin *origin)
{
    guard_close(&origin->root);
    free(origin->groups);
    free(origin);
}
