/* Finds the children that a thread waits for, and the owner of a lock in another process. Both are given by
 * ids of the sleeper's PID namespace. */
#include "ends.h"

#include "hstack/base/cleanup.h"
#include "hstack/model/profile.h"

#include <sys/stat.h>
#include <sys/wait.h>

enum { ID_OF_PIDFD = 3 };

/* The task's ids of one kind, from our namespace inwards. */
static struct id_list ids_by_namespace(struct task_id task, const char *field)
{
    struct id_list list = {0};
    AUTO_FREE char *status = procfs_read_all(task, "status");
    const char *text = procfs_field(status ?: "", field);
    struct task_stat stat;
    /* Before Linux 4.1, only the ids in our own namespace are shown. */
    if (!*text && procfs_shares_namespace(task, "pid") && procfs_stat(task, &stat))
        VECTOR_PUSH(&list.ids, strcmp(field, "NSpid") == 0 ? task.tid : stat.group);
    for (char *end;; text = end) {
        pid_t id = (pid_t)strtol(text, &end, 10);
        if (end == text)
            return list;
        VECTOR_PUSH(&list.ids, id);
    }
}

static size_t namespace_level(struct task_id task)
{
    struct id_list list = ids_by_namespace(task, "NSpid");
    free(list.ids.items);
    return list.ids.count ? list.ids.count - 1 : 0;
}

static pid_t id_at_level(struct task_id task, const char *field, size_t level)
{
    struct id_list list = ids_by_namespace(task, field);
    AUTO_FREE pid_t *ids = list.ids.items;
    return level < list.ids.count ? ids[level] : -1;
}

/* The children with this value in this field of their status; all of them if there is no field. */
struct child_choice {
    const char *field;
    size_t level;
    pid_t id;
};

static struct child_choice chosen_children(const struct sleeper *sleeper)
{
    int type = (int)sleeper->call.arguments[0];
    pid_t id = (pid_t)sleeper->call.arguments[1];
    if (strcmp(sleeper->wait->call, "waitid") != 0) {
        id = type == INT32_MIN ? 0 : abs(type);
        type = type > 0 ? P_PID : type == -1 ? P_ALL : P_PGID;
    }
    if (type == P_ALL)
        return (struct child_choice){0};
    if (type == ID_OF_PIDFD) {
        AUTO_FREE char *info = descriptor_info(sleeper->task, id);
        return (struct child_choice){"NSpid", 0, (pid_t)strtol(procfs_field(info ?: "", "Pid"), NULL, 10)};
    }
    if (type == P_PGID && !id)
        return (struct child_choice){"NSpgid", 0, id_at_level(sleeper->task, "NSpgid", 0)};
    return (struct child_choice){type == P_PID ? "NSpid" : "NSpgid", namespace_level(sleeper->task), id};
}

struct other_end children_find(const struct sleeper *sleeper)
{
    struct other_end end = {.role = "child"};
    struct child_choice choice = chosen_children(sleeper);
    struct id_list threads = {0}, children = {0};
    process_list_threads(sleeper->task.pid, &threads);
    VECTOR_FOR_EACH (tid, &threads.ids)
        process_list_children(sleeper->task.pid, *tid, &children);
    VECTOR_FOR_EACH (pid, &children.ids)
        if (!choice.field ||
            id_at_level((struct task_id){*pid, *pid}, choice.field, choice.level) == choice.id)
            VECTOR_PUSH(&end.processes.ids, *pid);
    id_list_sort(&end.processes);
    /* Another thread could start a child that ends a wait for any child. */
    end.is_certain = threads.ids.count == 1 || (choice.field && strcmp(choice.field, "NSpid") == 0);
    VECTOR_FREE(&threads.ids);
    VECTOR_FREE(&children.ids);
    return end;
}

static ino_t pid_namespace(pid_t pid)
{
    char path[48];
    struct stat namespace = {0};
    snprintf(path, sizeof path, "/proc/%d/ns/pid", pid);
    stat(path, &namespace);
    return namespace.st_ino;
}

/* All zeros if there is none. */
static struct task_id find_task(struct task_id neighbour, pid_t inner_tid)
{
    size_t level = namespace_level(neighbour);
    struct task_status status;
    struct task_id found = {0};
    if (!level)
        return procfs_shares_namespace(neighbour, "pid") &&
                       procfs_status((struct task_id){inner_tid, inner_tid}, &status)
                   ? (struct task_id){status.pid, inner_tid}
                   : found;
    ino_t namespace = pid_namespace(neighbour.pid);
    struct id_list processes = {0}, threads = {0};
    id_list_read_folder("/proc", &processes);
    VECTOR_FOR_EACH (pid, &processes.ids) {
        if (found.pid || pid_namespace(*pid) != namespace)
            continue;
        process_list_threads(*pid, &threads);
        VECTOR_FOR_EACH (tid, &threads.ids)
            if (id_at_level((struct task_id){*pid, *tid}, "NSpid", level) == inner_tid)
                found = (struct task_id){*pid, *tid};
    }
    VECTOR_FREE(&processes.ids);
    VECTOR_FREE(&threads.ids);
    return found;
}

/* The id in a lock may be that of an ended thread, which another process has got since. */
static bool shares_mapping(struct task_id task, const struct mapping *mapping)
{
    AUTO_FREE char *maps = procfs_read_all(task, "maps");
    for (char *rest = maps, *line; mapping && (line = strsep(&rest, "\n"));) {
        char permissions[5];
        unsigned long long inode;
        if (sscanf(line, "%*s %4s %*s %*s %llu", permissions, &inode) == 2 && permissions[3] == 's' &&
            inode == mapping->inode)
            return true;
    }
    return false;
}

struct other_end lock_owner_find(const struct sleeper *sleeper)
{
    const struct wait *wait = sleeper->wait;
    struct other_end end = {.role = wait->kind == WAIT_JOIN ? "thread" : "owner", .is_certain = !wait->timed};
    end.thread = wait->owner ? (struct task_id){sleeper->task.pid, wait->owner->tid}
                             : find_task(sleeper->task, wait->unseen_owner);
    bool is_found =
        end.thread.pid == sleeper->task.pid ||
        (end.thread.pid && shares_mapping(end.thread, maps_find(&sleeper->space->maps, wait->address)));
    return is_found ? end : (struct other_end){0};
}
