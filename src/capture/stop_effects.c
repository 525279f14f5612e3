#include "hstack/capture/stop_effects.h"

#include "hstack/arch/arch.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/memory.h"
#include "hstack/base/text.h"
#include "hstack/os/process_list.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <sys/socket.h>

/* The kernel's own result for "go on through restart_syscall". */
enum { RESTART_BY_BLOCK = -516 };

static bool call_is(const struct snapshot *snapshot, const char *names)
{
    return snapshot->call.active && text_lists(names, arch_call_name(snapshot->arch, &snapshot->call));
}

static bool descriptor_is(struct task_id task, uint64_t fd, const char *prefix)
{
    char link[64];
    return procfs_descriptor_link(task, (int)fd, link, sizeof link) && text_starts_with(link, prefix);
}

static bool has_seccomp(struct task_id task)
{
    struct task_status status;
    return !procfs_status(task, &status) || status.has_seccomp;
}

bool call_survives_stop(struct task_id task, const struct snapshot *asleep)
{
    const uint64_t *arguments = asleep->call.arguments;
    if (call_is(asleep, "futex")) {
        unsigned operation = (unsigned)arguments[1] & FUTEX_CMD_MASK;
        return (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) &&
               (!arguments[3] || !has_seccomp(task));
    }
    if (call_is(asleep, "nanosleep clock_nanosleep poll restart_syscall"))
        return !has_seccomp(task);
    if (call_is(asleep, "read"))
        return descriptor_is(task, arguments[0], "pipe:") ||
               descriptor_is(task, arguments[0], "anon_inode:[eventfd]");
    return call_is(asleep, "ppoll select _newselect pselect6 pause rt_sigsuspend wait4 waitid waitpid");
}

static int64_t result_of(const struct snapshot *stopped)
{
    uint64_t result = stopped->registers.values[stopped->arch->syscall_result_register];
    return stopped->arch->word_size == 4 ? (int32_t)result : (int64_t)result;
}

bool call_needs_restart(struct task_id task, const struct snapshot *stopped)
{
    if (stopped->call.active && result_of(stopped) == RESTART_BY_BLOCK)
        return !call_is(stopped, "restart_syscall") && has_seccomp(task);
    if (result_of(stopped) != -EINTR)
        return false;
    /* Never connect, close, ioctl or the reads and writes of files: they may have taken effect. */
    return call_is(
               stopped,
               "epoll_wait epoll_pwait epoll_pwait2 rt_sigtimedwait semop semtimedop io_getevents "
               "io_uring_enter accept accept4 recv recvfrom recvmsg recvmmsg send sendto sendmsg sendmmsg") ||
           (call_is(stopped, "read readv write writev") &&
            descriptor_is(task, stopped->call.arguments[0], "socket:"));
}

static bool is_cuttable_device(struct task_id task, uint64_t fd)
{
    char link[64];
    return procfs_descriptor_link(task, (int)fd, link, sizeof link) &&
           text_lists("/dev/urandom /dev/random /dev/zero", link);
}

static bool is_blocking_stream(struct task_id task, uint64_t fd)
{
    char name[32], text[256];
    snprintf(name, sizeof name, "fdinfo/%d", (int)fd);
    return (descriptor_is(task, fd, "pipe:") || descriptor_is(task, fd, "socket:")) &&
           procfs_read(task, name, text, sizeof text) > 0 &&
           !(strtoul(procfs_field(text, "flags"), NULL, 8) & O_NONBLOCK);
}

static uint64_t bytes_asked(const struct snapshot *snapshot)
{
    return snapshot->call.arguments[call_is(snapshot, "getrandom") ? 1 : 2];
}

bool call_can_be_cut(struct task_id task, const struct snapshot *snapshot)
{
    const uint64_t *arguments = snapshot->call.arguments;
    if (!call_is(snapshot, "getrandom read write sendto recvfrom") || bytes_asked(snapshot) <= PIPE_BUF)
        return false;
    if (call_is(snapshot, "getrandom read"))
        return call_is(snapshot, "getrandom") || is_cuttable_device(task, arguments[0]);
    bool waits_for_all =
        call_is(snapshot, "write") ||
        (call_is(snapshot, "sendto") ? !(arguments[3] & MSG_DONTWAIT) : arguments[3] & MSG_WAITALL);
    return waits_for_all && is_blocking_stream(task, arguments[0]);
}

bool call_was_cut(struct task_id task, const struct snapshot *stopped)
{
    return stopped->call.active && result_of(stopped) > 0 &&
           (uint64_t)result_of(stopped) < bytes_asked(stopped) && call_can_be_cut(task, stopped);
}

static bool holds_cuttable_device(struct task_id task)
{
    enum { MOST_DESCRIPTORS = 1024 };
    struct id_list descriptors = {0};
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/fd", task.pid, task.tid);
    id_list_read_folder(path, &descriptors);
    bool found = is_cuttable_device(task, 0);
    for (size_t i = 0; i < MIN(descriptors.ids.count, MOST_DESCRIPTORS) && !found; i++)
        found = is_cuttable_device(task, (uint64_t)descriptors.ids.items[i]);
    VECTOR_FREE(&descriptors.ids);
    return found;
}

bool may_read_cuttable_device(struct task_id task, struct task_io *before)
{
    struct task_io now;
    if (!procfs_io(task, &now))
        return holds_cuttable_device(task);
    /* With no call ended, one read may have lasted all that time. */
    struct task_io since = now.read_calls > before->read_calls ? *before : (struct task_io){0};
    *before = now;
    return now.bytes_read - since.bytes_read > PIPE_BUF * (now.read_calls - since.read_calls) &&
           holds_cuttable_device(task);
}

static bool ignores_children_by_default(struct task_id task)
{
    static const char *const sets[] = {"SigCgt", "SigBlk", "SigIgn"};
    AUTO_FREE char *status = procfs_read_all(task, "status");
    bool by_default = status;
    for (size_t i = 0; i < ARRAY_SIZE(sets) && by_default; i++)
        by_default = !(strtoull(procfs_field(status, sets[i]), NULL, 16) >> (SIGCHLD - 1) & 1);
    return by_default;
}

static bool has_young_child(struct task_id task)
{
    char children[4096];
    ssize_t length = procfs_read(task, "children", children, sizeof children);
    if (length <= 1)
        return false;
    children[length - 1] = '\0';
    const char *last = strrchr(children, ' ');
    pid_t youngest = (pid_t)strtol(last ? last : children, NULL, 10);
    struct task_stat child;
    uint64_t tick = SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    return procfs_stat((struct task_id){youngest, youngest}, &child) &&
           clock_read(CLOCK_BOOTTIME) < child.start_ticks * tick + CHILD_YOUTH;
}

bool awaits_ignored_signal(struct task_id task, bool has_forked)
{
    return (has_forked || has_young_child(task)) && ignores_children_by_default(task);
}
