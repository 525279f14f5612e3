/* Parses the files of /proc/PID/task/TID. */
#include "hstack/os/procfs.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/file.h"
#include "hstack/base/memory.h"
#include "hstack/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>

/* The kernel's PF_ flags. */
enum { FLAG_EXITING = 0x4, FLAG_FORKED_WITHOUT_EXEC = 0x40, FLAG_KERNEL_THREAD = 0x200000 };

int procfs_open(struct task_id task, const char *name)
{
    char path[96];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", task.pid, task.tid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

ssize_t procfs_read(struct task_id task, const char *name, char *buffer, size_t size)
{
    AUTO_CLOSE int fd = procfs_open(task, name);
    buffer[0] = '\0';
    return fd < 0 ? -1 : file_reread_small(fd, buffer, size);
}

/* Reads up to `count` numbers, and gives how many there were. */
static size_t parse_numbers(const char *text, uint64_t *numbers, size_t count)
{
    size_t found = 0;
    for (char *end; found < count; found++, text = end) {
        numbers[found] = strtoull(text, &end, 0);
        if (end == text)
            break;
    }
    return found;
}

static bool malformed(void)
{
    errno = ESRCH;
    return false;
}

bool procfs_parse_stat(const char *text, struct task_stat *stat)
{
    /* By their numbers in proc(5). */
    enum { PARENT = 4, GROUP = 5, FLAGS = 9, MINOR = 10, MAJOR = 12, USER = 14, SYSTEM = 15 };
    enum { CHILD_USER = 16, CHILD_SYSTEM = 17, START = 22, SP = 29, CPU = 39, POLICY = 41 };
    /* The name may hold anything, so it ends at the last parenthesis. */
    const char *open = strchr(text, '('), *close = strrchr(text, ')');
    uint64_t fields[POLICY + 1] = {0};
    if (!open || !close || close < open || strlen(close) < 4 ||
        parse_numbers(close + 3, fields + PARENT, POLICY + 1 - PARENT) < CPU + 1 - PARENT)
        return malformed();
    *stat = (struct task_stat){
        .state = close[2],
        .parent = (pid_t)fields[PARENT],
        .group = (pid_t)fields[GROUP],
        .is_kernel_thread = fields[FLAGS] & FLAG_KERNEL_THREAD,
        .is_exiting = fields[FLAGS] & FLAG_EXITING,
        .forked_without_exec = fields[FLAGS] & FLAG_FORKED_WITHOUT_EXEC,
        .minor_faults = fields[MINOR],
        .major_faults = fields[MAJOR],
        .user_ticks = fields[USER],
        .system_ticks = fields[SYSTEM],
        .child_ticks = fields[CHILD_USER] + fields[CHILD_SYSTEM],
        .start_ticks = fields[START],
        .sp = fields[SP],
        .is_realtime =
            fields[POLICY] == SCHED_FIFO || fields[POLICY] == SCHED_RR || fields[POLICY] == SCHED_DEADLINE,
        .cpu = (int)fields[CPU],
    };
    memcpy(stat->name, open + 1, MIN((size_t)(close - open - 1), sizeof stat->name - 1));
    return true;
}

uint64_t procfs_tick_ns(void)
{
    return SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
}

bool procfs_stat(struct task_id task, struct task_stat *stat)
{
    char text[1536];
    return procfs_read(task, "stat", text, sizeof text) >= 0 && procfs_parse_stat(text, stat);
}

bool procfs_parse_schedstat(const char *text, struct schedstat *schedstat)
{
    uint64_t fields[3];
    if (parse_numbers(text, fields, 3) < 3)
        return malformed();
    *schedstat = (struct schedstat){fields[0], fields[1], fields[2]};
    return true;
}

bool procfs_schedstat(struct task_id task, struct schedstat *schedstat)
{
    char text[96];
    return procfs_read(task, "schedstat", text, sizeof text) >= 0 && procfs_parse_schedstat(text, schedstat);
}

const char *procfs_field(const char *text, const char *name)
{
    size_t length = strlen(name);
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (strncmp(line, name, length) == 0 && line[length] == ':')
            return line + length + 1;
    }
    return "";
}

bool procfs_parse_io(const char *text, struct task_io *io)
{
    *io = (struct task_io){
        strtoull(procfs_field(text, "rchar"), NULL, 10), strtoull(procfs_field(text, "wchar"), NULL, 10),
        strtoull(procfs_field(text, "syscr"), NULL, 10), strtoull(procfs_field(text, "syscw"), NULL, 10),
        strtoull(procfs_field(text, "write_bytes"), NULL, 10)};
    return *procfs_field(text, "syscw") || malformed();
}

/* The last number on a field's line, or 0. */
static uint64_t last_number(const char *text, const char *name)
{
    uint64_t numbers[33];
    size_t count = parse_numbers(procfs_field(text, name), numbers, ARRAY_SIZE(numbers));
    return count ? numbers[count - 1] : 0;
}

char *procfs_read_all(struct task_id task, const char *name)
{
    AUTO_CLOSE int fd = procfs_open(task, name);
    return fd < 0 ? NULL : file_read_rest(fd, SIZE_MAX, NULL);
}

bool procfs_shares_namespace(struct task_id task, const char *kind)
{
    char path[96];
    struct stat theirs, ours;
    snprintf(path, sizeof path, "/proc/self/ns/%s", kind);
    if (stat(path, &ours)) /* the kernel was built without such namespaces */
        return true;
    snprintf(path, sizeof path, "/proc/%d/task/%d/ns/%s", task.pid, task.tid, kind);
    return stat(path, &theirs) == 0 && theirs.st_ino == ours.st_ino;
}

bool procfs_status(struct task_id task, struct task_status *status)
{
    AUTO_FREE char *text = procfs_read_all(task, "status");
    if (!text)
        return false;
    const char *state = procfs_field(text, "State");
    *status = (struct task_status){
        .state = state[strspn(state, "\t ")],
        .pid = (pid_t)last_number(text, "Tgid"),
        .tracer = (pid_t)last_number(text, "TracerPid"),
        .inner_pid = (pid_t)last_number(text, "NStgid"),
        .inner_tid = (pid_t)last_number(text, "NSpid"),
        .uid = (uid_t)strtoul(procfs_field(text, "Uid"), NULL, 10),
        .filesystem_uid = (uid_t)last_number(text, "Uid"),
        .filesystem_gid = (gid_t)last_number(text, "Gid"),
        .has_seccomp = last_number(text, "Seccomp"),
        .voluntary_switches = last_number(text, "voluntary_ctxt_switches"),
        .involuntary_switches = last_number(text, "nonvoluntary_ctxt_switches"),
    };
    if (!status->inner_pid && procfs_shares_namespace(task, "pid")) {
        status->inner_pid = status->pid;
        status->inner_tid = (pid_t)last_number(text, "Pid");
    }
    return status->pid || malformed();
}

bool procfs_parse_syscall(const char *text, struct task_syscall *syscall)
{
    *syscall = (struct task_syscall){.running = text_starts_with(text, "running")};
    uint64_t fields[SYSCALL_ARGUMENTS + 3];
    size_t count = parse_numbers(text, fields, ARRAY_SIZE(fields));
    if (count != 3 && count != ARRAY_SIZE(fields))
        return syscall->running || malformed();
    if (count > 3) {
        syscall->call = (struct system_call){.active = true, .number = (long)fields[0]};
        memcpy(syscall->call.arguments, fields + 1, sizeof syscall->call.arguments);
    }
    syscall->sp = fields[count - 2];
    syscall->pc = fields[count - 1];
    return true;
}

bool procfs_descriptor_link(struct task_id task, int fd, char *buffer, size_t size)
{
    char path[96];
    snprintf(path, sizeof path, "/proc/%d/task/%d/fd/%d", task.pid, task.tid, fd);
    ssize_t length = readlink(path, buffer, size - 1);
    buffer[MAX(length, 0)] = '\0';
    return length > 0;
}

uint64_t procfs_caught_signals(struct task_id task)
{
    AUTO_FREE char *status = procfs_read_all(task, "status");
    return strtoull(procfs_field(status ?: "", "SigCgt"), NULL, 16);
}
