/* Chooses the user whose rights apply to the paths in a core file, a perf.data or a recording. */
#include "hstack/os/saved_root.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

static uid_t writer_of(int fd)
{
    struct stat status;
    if (fstat(fd, &status) || !S_ISREG(status.st_mode))
        return UNPRIVILEGED_USER;
    bool others_may_write =
        status.st_mode & S_IWOTH || (status.st_mode & S_IWGRP && status.st_uid == 0 && status.st_gid != 0);
    return others_may_write ? UNPRIVILEGED_USER : status.st_uid;
}

/* A user who may read no more than either of these. */
static uid_t weaker_user(uid_t writer, uid_t recorded)
{
    if (recorded == UNKNOWN_USER || recorded == 0 || recorded == writer)
        return writer;
    return writer == 0 ? recorded : UNPRIVILEGED_USER;
}

/* From this machine's accounts, as the groups in the file cannot be trusted. */
static void add_groups(struct target_root *root)
{
    const struct passwd *account = root->uid == UNPRIVILEGED_USER ? NULL : getpwuid(root->uid);
    root->gid = account ? account->pw_gid : UNPRIVILEGED_USER;
    if (!account)
        return;
    int count = 0;
    getgrouplist(account->pw_name, account->pw_gid, &(gid_t){0}, &count);
    root->groups = xcalloc((size_t)count + 1, sizeof(gid_t));
    if (getgrouplist(account->pw_name, account->pw_gid, root->groups, &count) >= 0)
        root->group_count = (size_t)count;
}

struct error *saved_root_add(struct profile *profile, int fd, uid_t recorded_user, const char *sysroot,
                             const struct target_root **out)
{
    struct target_root root = {.fd = -1, .uid = geteuid(), .gid = getegid()};
    if (sysroot && (root.fd = open(sysroot, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
        return error_from_errno("--sysroot %s", sysroot);
    if (root.uid == 0)
        root.uid = weaker_user(writer_of(fd), recorded_user);
    if (root.uid != geteuid())
        add_groups(&root);
    *out = profile_add_root(profile, root);
    return NULL;
}

const struct target_root *saved_root_narrow(struct profile *profile, const struct target_root *root,
                                            uid_t user)
{
    struct target_root narrow = {.fd = -1, .uid = weaker_user(root->uid, user)};
    if (geteuid() != 0 || narrow.uid == root->uid)
        return root;
    if (root->fd >= 0 && (narrow.fd = fcntl(root->fd, F_DUPFD_CLOEXEC, 0)) < 0)
        return NULL;
    add_groups(&narrow);
    return profile_add_root(profile, narrow);
}
