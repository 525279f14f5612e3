/* Finds a cgroup's folder, and reads cgroup.procs in and below it. */
#include "cgroup_members.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/file.h"
#include "hstack/os/mount_table.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>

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
    CLEANUP(mount_table_free) struct mount_table table = mount_table_read(OWN_MOUNTINFO);
    VECTOR_FOR_EACH (mount, &table.mounts) {
        if (strcmp(mount->type, "cgroup") != 0 && strcmp(mount->type, "cgroup2") != 0)
            continue;
        /* Several hierarchies may have the name. The first with processes in it is meant. */
        if (*folder && has_members(*folder))
            break;
        AUTO_FREE char *candidate = text_format("%s/%s", mount->mount_point, name);
        if (is_cgroup(candidate)) {
            free(*folder);
            *folder = TAKE(candidate);
        }
    }
    return *folder ? NULL
                   : error_new(ENOENT,
                               "-G %s: there is no such cgroup. Give its path as /proc/PID/cgroup shows it.",
                               name);
}
