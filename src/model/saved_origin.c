#include "hstack/model/saved_origin.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

static uid_t author_of(int fd)
{
    struct stat status;
    if (fstat(fd, &status) || !S_ISREG(status.st_mode))
        return STRANGER;
    bool others_may_write =
        status.st_mode & S_IWOTH || (status.st_mode & S_IWGRP && status.st_uid == 0 && status.st_gid != 0);
    return others_may_write ? STRANGER : status.st_uid;
}

/* A user who may read no more than either of these. */
static uid_t weaker_user(uid_t author, uid_t recorded)
{
    if (recorded == UNKNOWN_USER || recorded == 0 || recorded == author)
        return author;
    return author == 0 ? recorded : STRANGER;
}

/* From this machine's accounts, as the file's own word cannot be trusted. */
static void add_groups(struct origin *origin)
{
    const struct passwd *account = origin->uid == STRANGER ? NULL : getpwuid(origin->uid);
    origin->gid = account ? account->pw_gid : STRANGER;
    if (!account)
        return;
    int count = 0;
    getgrouplist(account->pw_name, account->pw_gid, &(gid_t){0}, &count);
    origin->groups = xcalloc((size_t)count + 1, sizeof(gid_t));
    if (getgrouplist(account->pw_name, account->pw_gid, origin->groups, &count) >= 0)
        origin->group_count = (size_t)count;
}

struct error *saved_origin_add(struct profile *profile, int fd, uid_t recorded_user, const char *sysroot,
                               const struct origin **out)
{
    struct origin origin = {.root = -1, .uid = geteuid(), .gid = getegid()};
    if (sysroot && (origin.root = open(sysroot, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
        return error_from_errno("--sysroot %s", sysroot);
    if (origin.uid == 0)
        origin.uid = weaker_user(author_of(fd), recorded_user);
    if (origin.uid != geteuid())
        add_groups(&origin);
    *out = profile_add_origin(profile, origin);
    return NULL;
}

const struct origin *saved_origin_narrow(struct profile *profile, const struct origin *origin, uid_t user)
{
    struct origin narrow = {.root = -1, .uid = weaker_user(origin->uid, user)};
    if (geteuid() != 0 || narrow.uid == origin->uid)
        return origin;
    if (origin->root >= 0 && (narrow.root = fcntl(origin->root, F_DUPFD_CLOEXEC, 0)) < 0)
        return NULL;
    add_groups(&narrow);
    return profile_add_origin(profile, narrow);
}
