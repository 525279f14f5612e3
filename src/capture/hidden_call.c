/* Works out a stopped thread's system call from its code and its descriptors, where the registers hide it. */
#include "hidden_call.h"

#include "hstack/arch/arch.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/memory.h"
#include "hstack/base/text.h"
#include "hstack/os/process_memory.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

static void find_in_code(struct task_id task, struct snapshot *snapshot)
{
    enum { SMALLEST_PAGE = 4096 };
    uint8_t code[2 * CALL_CONTEXT];
    uint64_t pc = snapshot->registers.values[snapshot->arch->pc];
    /* The page before may not be mapped. */
    const uint64_t starts[] = {pc - CALL_CONTEXT, pc - pc % SMALLEST_PAGE};
    for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
        ssize_t size = process_memory_read(task.tid, starts[i], code, sizeof code);
        if (size > 0) {
            snapshot->arch->find_call(code, (size_t)size, pc - starts[i], snapshot);
            return;
        }
    }
}

static bool is_epoll_wait(const struct snapshot *snapshot)
{
    return text_lists("epoll_pwait epoll_pwait2", arch_call_name(snapshot->arch, &snapshot->call));
}

/* ARGUMENT_UNKNOWN unless the process has exactly one. It lists them by hand, as opendir allocates. */
static uint64_t only_epoll_descriptor(struct task_id task)
{
    _Alignas(struct dirent) char entries[4096];
    uint64_t found = ARGUMENT_UNKNOWN;
    AUTO_CLOSE int folder = procfs_open(task, "fd");
    for (long size; (size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
        const struct dirent *entry;
        for (long at = 0; at < size; at += entry->d_reclen) {
            char link[32] = "";
            entry = (const struct dirent *)(entries + at);
            if (readlinkat(folder, entry->d_name, link, sizeof link - 1) < 0 ||
                strcmp(link, "anon_inode:[eventpoll]") != 0)
                continue;
            if (found != ARGUMENT_UNKNOWN)
                return ARGUMENT_UNKNOWN;
            found = strtoull(entry->d_name, NULL, 10);
        }
    }
    return found;
}

void hidden_call_find(struct task_id task, struct snapshot *stopped)
{
    if (!stopped->arch->find_call)
        return;
    find_in_code(task, stopped);
    bool has_failed = (int64_t)stopped->registers.values[stopped->arch->syscall_result_register] == -EINTR;
    if (stopped->call.active && has_failed && stopped->call.arguments[0] == ARGUMENT_UNKNOWN &&
        is_epoll_wait(stopped))
        stopped->call.arguments[0] = only_epoll_descriptor(task);
}

/* A server may have thousands of descriptors, and sleeps often. */
static bool had_one_epoll_descriptor(struct task_id task)
{
    enum { REMEMBERED = 64 };
    static _Thread_local struct epoll_count {
        pid_t pid;
        bool has_one;
        uint64_t expiry;
    } counts[REMEMBERED];
    struct epoll_count *count = &counts[task.pid % REMEMBERED];
    if (count->pid != task.pid || clock_now() >= count->expiry)
        *count = (struct epoll_count){task.pid, only_epoll_descriptor(task) != ARGUMENT_UNKNOWN,
                                      clock_now() + SECOND};
    return count->has_one;
}

bool hidden_call_can_restart(struct task_id task, const struct snapshot *asleep)
{
    if (!asleep->arch->find_call)
        return true;
    if (hidden_call_awaits_signal(asleep))
        return false;
    /* Whether the code keeps the first argument does not depend on what the registers hold. */
    struct snapshot failed = {.arch = asleep->arch};
    failed.registers.values[failed.arch->pc] = asleep->registers.values[failed.arch->pc];
    find_in_code(task, &failed);
    return (failed.call.active && failed.call.arguments[0] != ARGUMENT_UNKNOWN) ||
           (is_epoll_wait(asleep) && had_one_epoll_descriptor(task));
}

/* A thread that returns from a handler to such a call has the same registers as one that a stop has failed.
 */
bool hidden_call_awaits_signal(const struct snapshot *snapshot)
{
    return snapshot->arch->find_call && is_epoll_wait(snapshot) && snapshot->call.arguments[4];
}

bool hidden_call_has_signal(struct task_id task, const struct snapshot *stopped)
{
    if (!stopped->arch->find_call)
        return false;
    char status[8192];
    procfs_read(task, "status", status, sizeof status);
    uint64_t pending = strtoull(procfs_field(status, "SigPnd"), NULL, 16) |
                       strtoull(procfs_field(status, "ShdPnd"), NULL, 16);
    pending &= ~strtoull(procfs_field(status, "SigBlk"), NULL, 16);
    /* In a signal-delivery-stop, the signal is no longer pending. */
    siginfo_t stop;
    if (ptrace(PTRACE_GETSIGINFO, task.tid, 0, &stop) == 0 && stop.si_code >> 8 != PTRACE_EVENT_STOP)
        pending |= UINT64_C(1) << (stop.si_signo - 1);
    return pending & strtoull(procfs_field(status, "SigCgt"), NULL, 16);
}
