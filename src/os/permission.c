/* Gathers the facts of the kernel's ptrace access check, and explains a denial. */
#include "hstack/os/permission.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/file.h"
#include "hstack/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/stat.h>

static char *user_name(uid_t uid)
{
    const struct passwd *user = getpwuid(uid);
    return user ? xstrdup(user->pw_name) : text_format("user %u", uid);
}

char *permission_explain(const struct access_facts *facts)
{
    if (!facts->exists)
        return xstrdup("there is no such process. `ps ax` lists them; a container has ids of its own.");
    if (facts->is_kernel_thread)
        return xstrdup("it is a kernel thread, which has no user stack. Root can read its /proc/PID/stack.");
    if (facts->is_zombie)
        return xstrdup(
            "it is a zombie: it has ended, and has no stack. Look at its parent, which has not reaped it.");
    if (facts->yama_scope >= 3)
        return xstrdup("kernel.yama.ptrace_scope is 3, which forbids it to everyone until the next boot.");
    if (!facts->may_trace_all && facts->own_uid == 0)
        return xstrdup("hstack lacks CAP_SYS_PTRACE. Start the container with --cap-add SYS_PTRACE, or run "
                       "hstack on the host.");
    if (!facts->may_trace_all && facts->owner != facts->own_uid) {
        AUTO_FREE char *owner = user_name(facts->owner);
        return text_format("it belongs to %s. Run with sudo.", owner);
    }
    if (!facts->may_trace_all && !facts->is_dumpable)
        return xstrdup(
            "it is not dumpable: it changed its user, or called prctl(PR_SET_DUMPABLE). Run with sudo.");
    if (!facts->may_trace_all && facts->yama_scope > 0)
        return text_format("kernel.yama.ptrace_scope is %d. Run with sudo%s.", facts->yama_scope,
                           facts->yama_scope == 1 ? ", or start it with `hstack -- COMMAND`" : "");
    if (facts->is_filtered)
        return xstrdup("a seccomp filter or a security module forbids ptrace here. Start the container with "
                       "--cap-add SYS_PTRACE.");
    return xstrdup(facts->may_trace_all
                       ? "a security module, or its user namespace, forbids it. Look in the audit log."
                       : "it has groups or capabilities that you lack. Run with sudo.");
}

static void add_own_facts(struct access_facts *facts)
{
    char scope[16];
    file_read_small(AT_FDCWD, "/proc/sys/kernel/yama/ptrace_scope", scope, sizeof scope);
    facts->yama_scope = (int)strtol(scope, NULL, 10);
    facts->own_uid = geteuid();
    AUTO_FREE char *status = file_read_all(AT_FDCWD, "/proc/self/status", SIZE_MAX, NULL);
    if (status) {
        facts->may_trace_all = strtoull(procfs_field(status, "CapEff"), NULL, 16) >> CAP_SYS_PTRACE & 1;
        facts->is_filtered = strtol(procfs_field(status, "Seccomp"), NULL, 10);
    }
}

struct error *permission_error(struct task_id task)
{
    struct task_stat stat = {0};
    struct task_status status = {0};
    struct access_facts facts = {.exists = procfs_stat(task, &stat) && procfs_status(task, &status)};
    facts.is_kernel_thread = stat.is_kernel_thread;
    facts.is_zombie = stat.state == 'Z' || stat.is_exiting;
    facts.owner = status.uid;

    /* The files of a process that is not dumpable belong to root. */
    AUTO_CLOSE int fd = procfs_open(task, "stat");
    struct stat file;
    facts.is_dumpable = fstat(fd, &file) == 0 && file.st_uid == status.uid;
    add_own_facts(&facts);

    AUTO_FREE char *reason = permission_explain(&facts);
    if (!facts.exists)
        return error_new(ESRCH, "cannot read process %d: %s", task.pid, reason);
    return error_new(facts.is_zombie || facts.is_kernel_thread ? ESRCH : EPERM,
                     "cannot read process %d (%s): %s", task.pid, stat.name, reason);
}
