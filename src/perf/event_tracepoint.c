/* Looks up and lists tracepoints in tracefs. */
#include "event_sources.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/file.h"
#include "hstack/base/text.h"
#include "hstack/os/mount_table.h"

#include <errno.h>
#include <fcntl.h>

enum { LONGEST_LIST = 16 << 20 };

/* tracefs may be mounted anywhere, and debugfs mounts it below itself on first use. */
static struct error *find_events_folder(char **folder)
{
    CLEANUP(mount_table_free) struct mount_table table = mount_table_read(OWN_MOUNTINFO);
    bool denied = false;
    VECTOR_FOR_EACH (mount, &table.mounts) {
        bool is_debugfs = strcmp(mount->type, "debugfs") == 0;
        if (!is_debugfs && strcmp(mount->type, "tracefs") != 0)
            continue;
        AUTO_FREE char *path = text_format("%s%s/events", mount->mount_point, is_debugfs ? "/tracing" : "");
        AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (fd >= 0) {
            *folder = TAKE(path);
            return NULL;
        }
        denied |= errno == EACCES;
    }
    if (denied)
        return error_new(EACCES, "this user may not read tracefs. Run with sudo.");
    return error_new(ENOENT, "tracefs is not mounted. As root: mount -t tracefs none /sys/kernel/tracing");
}

struct error *tracepoint_find(const char *name, struct perf_event_attr *attributes)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
    int system_length = (int)strspn(name, letters);
    const char *event = name + system_length + 1;
    if (!system_length || event[-1] != ':' || !*event || event[strspn(event, letters)])
        return error_new(EINVAL, "not a tracepoint's name");

    AUTO_FREE char *folder = NULL;
    struct error *error = find_events_folder(&folder);
    if (error)
        return error;
    AUTO_FREE char *path = text_format("%s/%.*s/%s/id", folder, system_length, name, event);
    char id[32];
    if (file_read_small(AT_FDCWD, path, id, sizeof id) <= 0)
        return errno == EACCES ? error_new(EACCES, "this user may not read tracefs. Run with sudo.")
                               : error_new(EINVAL, "no such tracepoint");
    attributes->type = PERF_TYPE_TRACEPOINT;
    attributes->config = strtoull(id, NULL, 10);
    return NULL;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct event_name *)a)->name, ((const struct event_name *)b)->name);
}

struct error *tracepoint_list(struct event_names *names)
{
    AUTO_FREE char *folder = NULL;
    struct error *error = find_events_folder(&folder);
    if (!folder)
        return error;
    AUTO_FREE char *path = text_format("%s/../available_events", folder);
    AUTO_FREE char *list = file_read_all(AT_FDCWD, path, LONGEST_LIST, NULL);
    if (!list)
        return errno == EACCES ? error_new(EACCES, "this user may not read tracefs. Run with sudo.")
                               : error_from_errno("cannot read %s", path);
    size_t first = names->list.count;
    for (char *rest = list, *name; (name = strsep(&rest, "\n")) && *name;)
        VECTOR_PUSH(&names->list, (struct event_name){text_intern(name)});
    if (names->list.count > first)
        qsort(names->list.items + first, names->list.count - first, sizeof *names->list.items, compare_names);
    return NULL;
}
