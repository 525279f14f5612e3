/* Reads one thread's files in /proc through descriptors that stay open. */
#include "hstack/os/proc_files.h"

#include "hstack/arch/arch.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/file.h"
#include "hstack/base/memory.h"

#include <errno.h>

struct proc_files proc_files_at(struct task_id task)
{
    return (struct proc_files){task, {[0 ... PROC_FILE_COUNT - 1] = -1}};
}

void proc_files_keep(struct proc_files *proc, unsigned file_count)
{
    proc->kept = file_count;
    for (unsigned file = file_count; file < PROC_FILE_COUNT; file++)
        if (proc->files[file] >= 0)
            close(take_fd(&proc->files[file]));
}

void proc_files_close(struct proc_files *proc)
{
    proc_files_keep(proc, 0);
}

static bool read_file(struct proc_files *proc, enum proc_file file, char *text, size_t size)
{
    static const char *const names[PROC_FILE_COUNT] = {"schedstat", "syscall", "stat",
                                                       "status",    "io",      "sched"};
    AUTO_CLOSE int fd =
        proc->files[file] >= 0 ? take_fd(&proc->files[file]) : procfs_open(proc->task, names[file]);
    bool was_read = fd >= 0 && file_reread_small(fd, text, size) > 0;
    if (fd >= 0 && file < proc->kept && file_is_spare(fd))
        proc->files[file] = take_fd(&fd);
    return was_read;
}

bool proc_files_progress(struct proc_files *proc, struct schedstat *progress)
{
    char text[96];
    bool was_read = read_file(proc, PROC_SCHEDSTAT, text, sizeof text);
    if (was_read && procfs_parse_schedstat(text, progress) && progress->runs)
        return true;
    if (!was_read && errno != ENOENT)
        return false;

    /* Some kernels lack the file, or leave it at zero. */
    struct task_status status;
    if (!procfs_status(proc->task, &status))
        return false;
    *progress = (struct schedstat){.runs = status.voluntary_switches + status.involuntary_switches};
    return true;
}

bool progress_equal(const struct schedstat *a, const struct schedstat *b)
{
    return a->cpu_ns == b->cpu_ns && a->runs == b->runs;
}

bool proc_files_stat(struct proc_files *proc, struct task_stat *stat)
{
    char text[1536];
    return read_file(proc, PROC_STAT, text, sizeof text) && procfs_parse_stat(text, stat);
}

bool proc_files_io(struct proc_files *proc, struct task_io *io)
{
    char text[512];
    return read_file(proc, PROC_IO, text, sizeof text) && procfs_parse_io(text, io);
}

uint64_t proc_files_sleeps(struct proc_files *proc)
{
    char text[8192];
    if (!read_file(proc, PROC_STATUS, text, sizeof text))
        return 0;
    const char *field = procfs_field(text, "voluntary_ctxt_switches");
    if (*field)
        return strtoull(field, NULL, 10);
    /* A long list of groups comes before it. */
    struct task_status status;
    return procfs_status(proc->task, &status) ? status.voluntary_switches : 0;
}

uint64_t proc_files_last_ran(struct proc_files *proc)
{
    /* "se.exec_start    :    883347.537951", in milliseconds with six decimals. */
    char text[256], *decimals;
    const char *line =
        read_file(proc, PROC_SCHED, text, sizeof text) ? strstr(text, "\nse.exec_start") : NULL;
    const char *value = line ? strchr(line, ':') : NULL;
    if (!value)
        return 0;
    uint64_t milliseconds = strtoull(value + 1, &decimals, 10);
    return *decimals == '.' ? milliseconds * MILLISECOND + strtoull(decimals + 1, NULL, 10) : 0;
}

bool proc_files_is_awake(struct proc_files *proc)
{
    return proc_files_registers(proc, NULL, &(struct snapshot){0}) == PROC_RUNNING;
}

/* Before Linux 4.1, a system call on x86-64 does not save sp with the other registers, so the `syscall` file
 * has that of the last interrupt. `stat` has the right one for as long as it shows any. */
static uint64_t sp_in_call(struct proc_files *proc, const struct task_syscall *syscall)
{
    static int stat_shows_sp = -1;
    struct task_stat stat;
    if (stat_shows_sp < 0)
        stat_shows_sp = procfs_stat((struct task_id){getpid(), getpid()}, &stat) && stat.sp;
    return stat_shows_sp && proc_files_stat(proc, &stat) && stat.sp ? stat.sp : syscall->sp;
}

enum proc_state proc_files_registers(struct proc_files *proc, const struct arch *arch,
                                     struct snapshot *snapshot)
{
    char text[256];
    struct task_syscall syscall;
    if (!read_file(proc, PROC_SYSCALL, text, sizeof text) || !procfs_parse_syscall(text, &syscall)) {
        struct task_stat stat;
        if (errno == ESRCH || !proc_files_stat(proc, &stat))
            return errno == ESRCH || errno == ENOENT ? PROC_GONE : PROC_REFUSED;
        if (!stat.is_exiting)
            return PROC_REFUSED;
        /* Once an exiting thread has no memory, and so no stack, the file belongs to root. */
        syscall = (struct task_syscall){.running = stat.state == 'R'};
    }
    if (syscall.running)
        return PROC_RUNNING;

    *snapshot = (struct snapshot){.arch = arch, .call = syscall.call};
    if (!arch || !syscall.pc) /* it is exiting, or works for the kernel, as io_uring's threads do */
        return PROC_ASLEEP;
    registers_set(&snapshot->registers, arch->sp,
                  syscall.call.active ? sp_in_call(proc, &syscall) : syscall.sp);
    registers_set(&snapshot->registers, arch->pc, syscall.pc);
    for (size_t i = 0; i < SYSCALL_ARGUMENTS && syscall.call.active; i++)
        if (arch->syscall_registers[i] < REGISTER_COUNT)
            registers_set(&snapshot->registers, arch->syscall_registers[i], syscall.call.arguments[i]);
    return PROC_ASLEEP;
}
