/* Finds the CPU quotas above a process, and reads their throttled time from cpu.stat. */
#include "throttle.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/file.h"
#include "hstack/base/text.h"

#include <ctype.h>
#include <fcntl.h>

struct quota {
    char *stat_path;
    uint64_t at_start;
};

struct throttle {
    VECTOR(struct quota) quotas;
    uint64_t read_at, time;
};

struct cgroup_throttle {
    const char *key; /* the interned path */
    struct throttle *throttle;
};

static bool lists_cpu(const char *commas)
{
    AUTO_FREE char *padded = text_format(",%s,", commas);
    return strstr(padded, ",cpu,");
}

static bool is_cpu_hierarchy(const struct mount_entry *mount, bool is_v2)
{
    return is_v2 ? strcmp(mount->type, "cgroup2") == 0
                 : strcmp(mount->type, "cgroup") == 0 && lists_cpu(mount->options);
}

static uint64_t read_throttled_time(const char *stat_path)
{
    char text[1024];
    file_read_small(AT_FDCWD, stat_path, text, sizeof text);
    const char *v1 = strstr(text, "\nthrottled_time "), *v2 = strstr(text, "\nthrottled_usec ");
    return v1 || v2 ? strtoull(strchr(v1 ? v1 : v2, ' '), NULL, 10) * (v1 ? 1 : MICROSECOND) : 0;
}

/* Adds the quotas of a cgroup and of those above it. Without a quota, the file says "max" or "-1". */
static void find_quotas(struct throttle *throttle, const char *mount_point, const char *below_root,
                        bool is_v2)
{
    AUTO_FREE char *level = xstrdup(strcmp(below_root, "/") == 0 ? "" : below_root);
    for (;;) {
        AUTO_FREE char *limit_path =
            text_format("%s%s/%s", mount_point, level, is_v2 ? "cpu.max" : "cpu.cfs_quota_us");
        char limit[64];
        if (file_read_small(AT_FDCWD, limit_path, limit, sizeof limit) > 0 &&
            isdigit((unsigned char)*limit)) {
            char *stat_path = text_format("%s%s/cpu.stat", mount_point, level);
            VECTOR_PUSH(&throttle->quotas, (struct quota){stat_path, read_throttled_time(stat_path)});
        }
        char *slash = strrchr(level, '/');
        if (!slash)
            return;
        *slash = '\0';
    }
}

static struct throttle *throttle_new(struct throttles *throttles, const char *path, bool is_v2)
{
    struct throttle *throttle = xcalloc(1, sizeof *throttle);
    if (!throttles->mount_table.text) {
        AUTO_FREE char *mountinfo = text_format("%s/self/mountinfo", throttles->proc);
        throttles->mount_table = mount_table_read(mountinfo);
    }
    /* A container may have only its own part of the tree mounted. */
    VECTOR_FOR_EACH (mount, &throttles->mount_table.mounts) {
        size_t length = strcmp(mount->root, "/") == 0 ? 0 : strlen(mount->root);
        if (is_cpu_hierarchy(mount, is_v2) && strncmp(path, mount->root, length) == 0 &&
            (path[length] == '/' || path[length] == '\0') && !text_starts_with(path + length, "/..")) {
            find_quotas(throttle, mount->mount_point, path + length, is_v2);
            break;
        }
    }
    return throttle;
}

/* A line reads "NUMBER:CONTROLLERS:PATH". The line of v2 lists no controllers. It applies unless a v1
 * hierarchy has the cpu controller. */
struct throttle *throttles_find(struct throttles *throttles, pid_t pid)
{
    AUTO_FREE char *file = text_format("%s/%d/cgroup", throttles->proc, pid);
    AUTO_FREE char *text = file_read_all(AT_FDCWD, file, SIZE_MAX, NULL);
    const char *v1_path = NULL, *v2_path = NULL;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (line && !*controllers)
            v2_path = line;
        else if (line && lists_cpu(controllers))
            v1_path = line;
    }
    const char *path = v1_path ? v1_path : v2_path;
    if (!path)
        return NULL;
    struct cgroup_throttle *known = TABLE_ROW(&throttles->by_path, text_intern(path));
    if (!known->throttle)
        known->throttle = throttle_new(throttles, path, !v1_path);
    return known->throttle->quotas.count ? known->throttle : NULL;
}

uint64_t throttle_time(struct throttle *throttle, uint64_t now)
{
    if (!throttle)
        return 0;
    if (throttle->read_at == now)
        return throttle->time;
    throttle->read_at = now;
    VECTOR_FOR_EACH (quota, &throttle->quotas) {
        uint64_t time = read_throttled_time(quota->stat_path);
        if (time > quota->at_start)
            throttle->time = MAX(throttle->time, time - quota->at_start);
    }
    return throttle->time;
}

void throttles_free(struct throttles *throttles)
{
    VECTOR_FOR_EACH (known, &throttles->by_path) {
        VECTOR_FOR_EACH (quota, &known->throttle->quotas)
            free(quota->stat_path);
        VECTOR_FREE(&known->throttle->quotas);
        free(known->throttle);
    }
    TABLE_FREE(&throttles->by_path);
    mount_table_free(&throttles->mount_table);
}
