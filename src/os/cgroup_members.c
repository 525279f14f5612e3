#include "cgroup_members.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <mntent.h>

void cgroup_add_members(const char *folder, struct id_list *members)
{
    DIR *entries = opendir(folder);
    if (!entries)
        return;
    AUTO_FREE char *text = file_read_all(dirfd(entries), "cgroup.procs", SIZE_MAX, NULL);
    id_list_parse(text, members);
    for (struct dirent *entry; (entry = readdir(entries));) {
        if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) {
            AUTO_FREE char *below = text_format("%s/%s", folder, entry->d_name);
            cgroup_add_members(below, members);
        }
    }
    closedir(entries);
}

static bool is_cgroup(const char *folder)
{
    AUTO_FREE char *list = text_format("%s/cgroup.procs", folder);
    return access(list, R_OK) == 0;
}

static bool has_members(const char *folder)
{
    struct id_list members = {0};
    cgroup_add_members(folder, &members);
    bool any = members.ids.count > 0;
    VECTOR_FREE(&members.ids);
    return any;
}

struct error *cgroup_find(const char *name, char **folder)
{
    *folder = name[0] == '/' && is_cgroup(name) ? xstrdup(name) : NULL;
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    /* Several hierarchies may have the name, some of them unused. */
    for (struct mntent *mount; mounts && !(*folder && has_members(*folder)) && (mount = getmntent(mounts));) {
        AUTO_FREE char *candidate = text_format("%s/%s", mount->mnt_dir, name);
        if ((strcmp(mount->mnt_type, "cgroup") == 0 || strcmp(mount->mnt_type, "cgroup2") == 0) &&
            is_cgroup(candidate)) {
            free(*folder);
            *folder = TAKE(candidate);
        }
    }
    if (mounts)
        endmntent(mounts);
    return *folder ? NULL
                   : error_new(ENOENT,
                               "-G %s: there is no such cgroup. Give its path as /proc/PID/cgroup shows it.",
                               name);
}
