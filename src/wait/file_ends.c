/* Finds the readers or writers of a pipe, and the holders of a file lock. */
#include "ends.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/kcmp.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/syscall.h>

const char *situation_without_peer(const struct end_search *search, const char *situation, const char *role)
{
    AUTO_FREE char *text =
        text_format("%s, and no %s was found%s", situation, role,
                    search->files.unreadable.ids.count ? ": some processes may not be read" : "");
    return text_intern(text);
}

/* A signal handler can write to a pipe of its own process. Those for faults, and libc's own, do not. */
static bool handles_signals(struct task_id task)
{
    static const int ignored[] = {SIGILL, SIGABRT, SIGBUS, SIGFPE, SIGSEGV, 32, 33};
    uint64_t caught = procfs_caught_signals(task);
    for (size_t i = 0; i < ARRAY_SIZE(ignored); i++)
        caught &= ~(1ULL << (ignored[i] - 1));
    return caught;
}

struct other_end pipe_end_find(struct end_search *search, const struct sleeper *sleeper,
                               const struct file_facts *pipe, int access)
{
    bool writes = access == O_WRONLY;
    struct other_end end = {text_intern(writes ? "the pipe is full" : "the pipe is empty"),
                            writes ? "reader" : "writer"};
    struct file_users users = open_files_find(&search->files, pipe);
    VECTOR_FOR_EACH (user, &users)
        if (file_user_may(user, writes ? O_RDONLY : O_WRONLY))
            VECTOR_PUSH(&end.processes.ids, user->task.pid);
    id_list_sort(&end.processes);
    if (!end.processes.ids.count)
        end.situation = situation_without_peer(search, end.situation, end.role);

    end.is_certain = !(id_list_has(&end.processes, sleeper->task.pid) && handles_signals(sleeper->task));
    if (!pipe->device)
        end.doubt = doubt_of_unseen_user(search, &users);
    else if (!pipe->is_deleted || !sees_every_process(search))
        end.doubt = "another process may open the FIFO";
    return end;
}

struct file_lock {
    bool is_flock, is_posix, is_exclusive;
    int64_t first, last;
};

/* The commands of fcntl that wait. A 32-bit program has two layouts of struct flock. */
enum { SET_LOCK_WAIT = 7, SET_LOCK_WAIT_64 = 14, SET_OPEN_FILE_LOCK_WAIT = 38 };

static bool read_flock(const struct sleeper *sleeper, int16_t head[2], int64_t range[2])
{
    uint64_t address = sleeper->call.arguments[2];
    int32_t narrow[2];
    if (!address_space_read(sleeper->space, address, head, 2 * sizeof *head))
        return false;
    address += sleeper->arch->word_size;
    if (sleeper->arch->word_size == 8 || (uint32_t)sleeper->call.arguments[1] != SET_LOCK_WAIT)
        return address_space_read(sleeper->space, address, range, 2 * sizeof *range);
    if (!address_space_read(sleeper->space, address, narrow, sizeof narrow))
        return false;
    range[0] = narrow[0];
    range[1] = narrow[1];
    return true;
}

static bool read_wanted_lock(const struct sleeper *sleeper, const struct file_facts *file,
                             struct file_lock *lock)
{
    uint32_t command = (uint32_t)sleeper->call.arguments[1];
    if (strcmp(sleeper->wait->call, "flock") == 0) {
        *lock = (struct file_lock){.is_flock = true, .is_exclusive = command & LOCK_EX, .last = INT64_MAX};
        return true;
    }
    int16_t head[2];  /* l_type, l_whence */
    int64_t range[2]; /* l_start, l_len */
    if ((command != SET_LOCK_WAIT && command != SET_LOCK_WAIT_64 && command != SET_OPEN_FILE_LOCK_WAIT) ||
        !read_flock(sleeper, head, range))
        return false;
    AUTO_FREE char *info = descriptor_info(sleeper->task, (int)sleeper->call.arguments[0]);
    int64_t start = head[1] == SEEK_END   ? (int64_t)file->size
                    : head[1] == SEEK_CUR ? strtoll(procfs_field(info ?: "", "pos"), NULL, 10)
                                          : 0;
    int64_t end;
    if (__builtin_add_overflow(start, range[0], &start) || start < 0 ||
        __builtin_add_overflow(start, range[1] - (range[1] > 0), &end))
        return false;
    *lock = (struct file_lock){.is_posix = command != SET_OPEN_FILE_LOCK_WAIT,
                               .is_exclusive = head[0] == F_WRLCK,
                               .first = MIN(start, end),
                               .last = range[1] > 0 ? end
                                       : range[1]   ? start - 1
                                                    : INT64_MAX};
    return true;
}

/* "lock:\t1: POSIX  ADVISORY  WRITE 812 08:01:4711 0 EOF" */
static bool parse_lock(const char *line, struct file_lock *lock)
{
    char kind[16], access[16], last[24];
    if (sscanf(line, " lock: %*s %15s %*s %15s %*s %*s %" SCNd64 " %23s", kind, access, &lock->first, last) !=
        4)
        return false;
    lock->is_flock = strcmp(kind, "FLOCK") == 0;
    lock->is_posix = strcmp(kind, "POSIX") == 0;
    lock->is_exclusive = strcmp(access, "WRITE") == 0;
    lock->last = strcmp(last, "EOF") == 0 ? INT64_MAX : strtoll(last, NULL, 10);
    return text_lists("FLOCK POSIX OFDLCK", kind);
}

/* A POSIX lock belongs to a process, and the other kinds to an open file, which processes can share. */
static bool has_same_owner(const struct sleeper *sleeper, const struct file_lock *wanted,
                           const struct file_user *user, const struct file_lock *held, bool *is_certain)
{
    int fd = (int)sleeper->call.arguments[0];
    bool is_own_process = user->task.pid == sleeper->task.pid;
    if (wanted->is_posix || held->is_posix)
        return wanted->is_posix && held->is_posix && is_own_process;
    if (wanted->is_flock) /* the kernel drops the open file's earlier lock before it waits */
        return false;
    if (is_own_process && user->fd == fd)
        return true;
    /* Some kernels lack kcmp, and containers forbid it without CAP_SYS_PTRACE. */
    long order = syscall(SYS_kcmp, sleeper->task.tid, user->task.tid, KCMP_FILE, fd, user->fd);
    *is_certain &= order >= 0;
    return order == 0;
}

static bool holds_conflicting_lock(const struct sleeper *sleeper, const struct file_lock *wanted,
                                   struct file_user *user, bool *is_certain)
{
    struct file_lock held;
    for (const char *line = file_user_info(user); (line = strstr(line, "\nlock:")); line++)
        if (parse_lock(line, &held) && held.is_flock == wanted->is_flock &&
            (held.is_exclusive || wanted->is_exclusive) && held.first <= wanted->last &&
            wanted->first <= held.last && !has_same_owner(sleeper, wanted, user, &held, is_certain))
            return true;
    return false;
}

/* Locks came to fdinfo in the same release as NSpid to status. */
static bool kernel_shows_locks(void)
{
    AUTO_FREE char *status = procfs_read_all((struct task_id){getpid(), getpid()}, "status");
    return *procfs_field(status ?: "", "NSpid");
}

/* /proc/locks names only the process that took a lock, and reading it holds up every locker of the machine.
 */
struct other_end lock_holders_find(struct end_search *search, const struct sleeper *sleeper)
{
    struct file_facts file;
    struct file_lock wanted;
    if (!descriptor_facts(sleeper->task, (int)sleeper->call.arguments[0], &file) ||
        !read_wanted_lock(sleeper, &file, &wanted))
        return (struct other_end){0};
    struct other_end end = {text_intern("the file is locked"), "holder"};
    struct file_users users = open_files_find(&search->files, &file), holders = {0};
    end.is_certain = true;
    VECTOR_FOR_EACH (user, &users)
        if (holds_conflicting_lock(sleeper, &wanted, user, &end.is_certain)) {
            VECTOR_PUSH(&holders, *user);
            VECTOR_PUSH(&end.processes.ids, user->task.pid);
        }
    id_list_sort(&end.processes);
    if (!end.processes.ids.count)
        end.situation =
            kernel_shows_locks()
                ? situation_without_peer(search, end.situation, end.role)
                : text_intern("the file is locked; before Linux 4.1, see /proc/locks for its holder");
    end.doubt = doubt_of_unseen_user(search, &holders);
    VECTOR_FREE(&holders);
    return end;
}
