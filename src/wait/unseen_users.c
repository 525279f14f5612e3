/* Judges whether a process that hstack cannot see may have an open file in common with those that it can.
 * Such a process has made the file, or has inherited it from the one that did. */
#include "ends.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"

#include <sys/stat.h>

#define INITIAL_PID_NAMESPACE 0xeffffffcU

/* A file's times come from a clock that lags by a jiffy. */
#define TIME_MARGIN (20 * MILLISECOND)

struct shared_file {
    const struct open_files *files;
    const struct file_users *users;
    uid_t maker;
    uint64_t made_by; /* by CLOCK_BOOTTIME, at the latest */

    /* The users, and each ancestor of theirs that may have made the file. */
    struct id_list family, sessions;
    uint64_t oldest_start;
};

static bool read_stat(pid_t pid, struct task_stat *stat)
{
    return procfs_stat((struct task_id){pid, pid}, stat);
}

static bool is_in_initial_namespace(void)
{
    struct stat namespace;
    return stat("/proc/self/ns/pid", &namespace) || namespace.st_ino == INITIAL_PID_NAMESPACE;
}

/* A /proc that is mounted with hidepid does not show other users' processes. */
static bool are_processes_hidden(void)
{
    return !read_stat(1, &(struct task_stat){0});
}

bool sees_every_process(const struct end_search *search)
{
    return !search->files.unreadable.ids.count && is_in_initial_namespace() && !are_processes_hidden();
}

/* As its real, effective, saved or file system id. */
static bool has_uid(pid_t pid, uid_t uid)
{
    AUTO_FREE char *status = procfs_read_all((struct task_id){pid, pid}, "status");
    const char *text = procfs_field(status ?: "", "Uid");
    for (char *end; strtoul(text, &end, 10) != uid; text = end)
        if (end == text)
            return false;
    return true;
}

static bool is_user(const struct shared_file *file, pid_t pid)
{
    VECTOR_FOR_EACH (user, file->users)
        if (user->task.pid == pid)
            return true;
    return false;
}

/* Goes up from a user as far as the file may have come down. False if that ends at an unseen process. */
static bool add_family(struct shared_file *file, pid_t pid)
{
    for (struct task_stat stat; read_stat(pid, &stat); pid = stat.parent) {
        VECTOR_PUSH(&file->family.ids, pid);
        VECTOR_PUSH(&file->sessions.ids, getsid(pid));
        file->oldest_start = MIN(file->oldest_start, stat.start_ticks);
        bool is_younger = stat.start_ticks * procfs_tick_ns() > file->made_by;
        if (!is_younger && !is_user(file, pid))
            return true;
        if (!stat.parent)
            return is_in_initial_namespace();
        if (id_list_has(&file->files->unreadable, stat.parent))
            return !is_younger && !has_uid(stat.parent, file->maker);
    }
    return false;
}

static bool is_ancestor(pid_t ancestor, pid_t pid)
{
    for (struct task_stat stat; pid && read_stat(pid, &stat); pid = stat.parent)
        if (stat.parent == ancestor)
            return true;
    return false;
}

static bool may_descend_from_family(const struct shared_file *file, pid_t pid)
{
    struct task_stat stat;
    if (!read_stat(pid, &stat) || stat.start_ticks < file->oldest_start)
        return false;
    /* An orphan has been given to an ancestor, and is known only by its session or its user. */
    pid_t session = getsid(pid);
    if (session != getsid(stat.parent) &&
        (id_list_has(&file->sessions, session) || has_uid(pid, file->maker)))
        VECTOR_FOR_EACH (user, file->users)
            if (is_ancestor(stat.parent, user->task.pid))
                return true;
    while (!id_list_has(&file->family, stat.parent))
        if (!read_stat(stat.parent, &stat) || stat.start_ticks < file->oldest_start)
            return false;
    return true;
}

static bool may_be_shared(struct shared_file *file)
{
    VECTOR_FOR_EACH (user, file->users)
        if (!add_family(file, user->task.pid))
            return true;
    id_list_sort(&file->family);
    id_list_sort(&file->sessions);
    VECTOR_FOR_EACH (pid, &file->files->unreadable.ids)
        if (may_descend_from_family(file, *pid))
            return true;
    return false;
}

const char *doubt_of_unseen_user(const struct end_search *search, const struct file_users *users)
{
    static const char doubt[] = "a process that hstack cannot read or see may have the file open too";
    struct file_facts facts;
    struct task_status status;
    if (!users->count || sees_every_process(search))
        return NULL;
    if (are_processes_hidden() || !descriptor_facts(users->items->task, users->items->fd, &facts) ||
        !procfs_status(users->items->task, &status))
        return doubt;

    /* The owner and the times of a file with a path say nothing of who opened it, or when. */
    struct shared_file file = {&search->files, users, facts.device ? status.filesystem_uid : facts.owner,
                               NEVER, .oldest_start = UINT64_MAX};
    uint64_t booted_at = clock_read(CLOCK_REALTIME) - clock_read(CLOCK_BOOTTIME);
    if (!facts.device && facts.earliest_time > booted_at)
        file.made_by = facts.earliest_time - booted_at + TIME_MARGIN;
    bool is_foreign = search->files.unreadable.ids.count && geteuid() && file.maker != geteuid();
    bool is_doubtful = is_foreign || may_be_shared(&file);
    VECTOR_FREE(&file.family.ids);
    VECTOR_FREE(&file.sessions.ids);
    return is_doubtful ? doubt : NULL;
}
