/* Replaces the C library's look-ups of users and groups in the static build. Those load the modules of NSS,
 * which crashes a static program. These read /etc/passwd and /etc/group alone. */
#include "hstack/base/cleanup.h"

#include <grp.h>
#include <pwd.h>
#include <stdbool.h>
#include <string.h>

/* "+" and "-" mark the rules of NIS, whose empty ids read as root's. */
static bool is_rule(const char *name)
{
    return *name == '+' || *name == '-';
}

struct passwd *getpwuid(uid_t uid)
{
    AUTO_FCLOSE FILE *file = fopen("/etc/passwd", "re");
    for (struct passwd *user; file && (user = fgetpwent(file));)
        if (user->pw_uid == uid && !is_rule(user->pw_name))
            return user;
    return NULL;
}

static bool has_member(const struct group *group, const char *user)
{
    for (char *const *member = group->gr_mem; *member; member++)
        if (strcmp(*member, user) == 0)
            return !is_rule(group->gr_name);
    return false;
}

int getgrouplist(const char *user, gid_t group, gid_t *groups, int *ngroups)
{
    AUTO_FCLOSE FILE *file = fopen("/etc/group", "re");
    int room = *ngroups, count = 1;
    if (room > 0)
        groups[0] = group;
    for (struct group *other; file && (other = fgetgrent(file));)
        if (other->gr_gid != group && has_member(other, user) && count++ < room)
            groups[count - 1] = other->gr_gid;
    *ngroups = count;
    return count <= room ? count : -1;
}
