#include "throttle.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/file.h"
#include "hstack/base/text.h"

#include <ctype.h>
#include <fcntl.h>
#include <uthash.h>

enum { TABLE_LIMIT = 64 << 20 };

struct quota {
    char *stat_path;
    uint64_t at_start;
};

struct throttle {
    char *path;
    VECTOR(struct quota) quotas;
    uint64_t read_at, time;
    UT_hash_handle hh;
};

static bool lists_cpu(const char *commas)
{
    AUTO_FREE char *padded = text_format(",%s,", commas);
    return strstr(padded, ",cpu,");
}

/* A line reads "ID PARENT DEVICE ROOT FOLDER ... - TYPE SOURCE OPTIONS". */
static void read_mounts(struct throttles *throttles)
{
    AUTO_FREE char *path = text_format("%s/self/mountinfo", throttles->proc);
    AUTO_FREE char *text = file_read_all(AT_FDCWD, path, TABLE_LIMIT, NULL);
    throttles->mounts_read = true;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        const char *tail = strstr(line, " - cgroup");
        struct cgroup_mount mount = {.is_v2 = tail && text_starts_with(tail, " - cgroup2 ")};
        if (!tail || !(mount.is_v2 || lists_cpu(strrchr(tail, ' ') + 1)))
            continue;
        if (sscanf(line, "%*s %*s %*s %ms %ms", &mount.root, &mount.folder) == 2)
            VECTOR_PUSH(&throttles->mounts, mount);
        else
            free(mount.root);
    }
}

static uint64_t read_throttled_time(const char *stat_path)
{
    char text[1024];
    file_read_small(AT_FDCWD, stat_path, text, sizeof text);
    const char *v1 = strstr(text, "\nthrottled_time "), *v2 = strstr(text, "\nthrottled_usec ");
    return v1 || v2 ? strtoull(strchr(v1 ? v1 : v2, ' '), NULL, 10) * (v1 ? 1 : MICROSECOND) : 0;
}

/* Without a quota, the file says "max" or "-1". */
static void find_quotas(struct throttle *throttle, const struct cgroup_mount *mount, const char *below_root)
{
    AUTO_FREE char *level = xstrdup(strcmp(below_root, "/") == 0 ? "" : below_root);
    for (;;) {
        AUTO_FREE char *limit_path =
            text_format("%s%s/%s", mount->folder, level, mount->is_v2 ? "cpu.max" : "cpu.cfs_quota_us");
        char limit[64];
        if (file_read_small(AT_FDCWD, limit_path, limit, sizeof limit) > 0 &&
            isdigit((unsigned char)*limit)) {
            char *stat_path = text_format("%s%s/cpu.stat", mount->folder, level);
            VECTOR_PUSH(&throttle->quotas, (struct quota){stat_path, read_throttled_time(stat_path)});
        }
        char *slash = strrchr(level, '/');
        if (!slash)
            return;
        *slash = '\0';
    }
}

static struct throttle *add_throttle(struct throttles *throttles, const char *path, bool is_v2)
{
    struct throttle *throttle = NEW(struct throttle, .path = xstrdup(path));
    HASH_ADD_KEYPTR(hh, throttles->by_path, throttle->path, strlen(path), throttle);
    if (!throttles->mounts_read)
        read_mounts(throttles);
    /* A container may have only its own part of the tree mounted. */
    VECTOR_FOR_EACH (mount, &throttles->mounts) {
        size_t length = strcmp(mount->root, "/") == 0 ? 0 : strlen(mount->root);
        if (mount->is_v2 == is_v2 && strncmp(path, mount->root, length) == 0 &&
            (path[length] == '/' || path[length] == '\0') && !text_starts_with(path + length, "/..")) {
            find_quotas(throttle, mount, path + length);
            break;
        }
    }
    return throttle;
}

/* A line reads "NUMBER:CONTROLLERS:PATH". v2 lists no controllers, and has the CPU's unless v1 does. */
struct throttle *throttles_find(struct throttles *throttles, pid_t pid)
{
    AUTO_FREE char *file = text_format("%s/%d/cgroup", throttles->proc, pid);
    AUTO_FREE char *text = file_read_all(AT_FDCWD, file, TABLE_LIMIT, NULL);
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
    struct throttle *throttle;
    HASH_FIND_STR(throttles->by_path, path, throttle);
    if (!throttle)
        throttle = add_throttle(throttles, path, !v1_path);
    return throttle->quotas.count ? throttle : NULL;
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
    struct throttle *throttle = throttles->by_path;
    HASH_CLEAR(hh, throttles->by_path);
    while (throttle) {
        AUTO_FREE struct throttle *done = throttle;
        throttle = done->hh.next;
        VECTOR_FOR_EACH (quota, &done->quotas)
            free(quota->stat_path);
        VECTOR_FREE(&done->quotas);
        free(done->path);
    }
    VECTOR_FOR_EACH (mount, &throttles->mounts) {
        free(mount->root);
        free(mount->folder);
    }
    VECTOR_FREE(&throttles->mounts);
}
