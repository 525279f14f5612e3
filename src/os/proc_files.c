#include "hstack/os/proc_files.h"

#include "hstack/arch/arch.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/file.h"
#include "hstack/base/memory.h"

#include <errno.h>
#include <sys/resource.h>

/* Half of the descriptors are left for counters and for files. */
static long *spare_descriptors(void)
{
    static long spare = -1;
    struct rlimit limit;
    if (spare < 0)
        spare = getrlimit(RLIMIT_NOFILE, &limit) ? 0 : (long)MIN(limit.rlim_cur, 1 << 20) / 2;
    return &spare;
}

struct proc_files proc_files_at(struct task_id task)
{
    return (struct proc_files){task, {-1, -1, -1}};
}

void proc_files_keep(struct proc_files *proc, unsigned file_count)
{
    proc->kept = file_count;
    for (unsigned file = file_count; file < PROC_FILE_COUNT; file++) {
        if (proc->files[file] >= 0) {
            close(take_fd(&proc->files[file]));
            ++*spare_descriptors();
        }
    }
}

void proc_files_close(struct proc_files *proc)
{
    proc_files_keep(proc, 0);
}

static bool read_file(struct proc_files *proc, enum proc_file file, char *text, size_t size)
{
    static const char *const names[PROC_FILE_COUNT] = {"schedstat", "syscall", "stat"};
    int *fd = &proc->files[file];
    bool is_kept = file < proc->kept;
    if (*fd < 0 && is_kept && *spare_descriptors() > 0) {
        *fd = file_keep_if_spare(procfs_open(proc->task, names[file]));
        *spare_descriptors() -= *fd >= 0;
    }
    return (*fd >= 0 ? file_reread_small(*fd, text, size)
                     : procfs_read(proc->task, names[file], text, size)) > 0;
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

bool proc_files_is_awake(struct proc_files *proc)
{
    return proc_files_registers(proc, NULL, &(struct snapshot){0}) == PROC_RUNNING;
}

enum proc_files_result proc_files_registers(struct proc_files *proc, const struct arch *arch,
                                            struct snapshot *snapshot)
{
    char text[256];
    struct task_syscall syscall;
    if (!read_file(proc, PROC_SYSCALL, text, sizeof text) || !procfs_parse_syscall(text, &syscall))
        return errno == ESRCH || (errno == ENOENT && !proc_files_stat(proc, &(struct task_stat){0}))
                   ? PROC_GONE
                   : PROC_REFUSED;
    if (syscall.running)
        return PROC_RUNNING;

    *snapshot = (struct snapshot){.arch = arch, .call = syscall.call};
    if (!arch || !syscall.pc) /* it is exiting, or works for the kernel, as io_uring's threads do */
        return PROC_ASLEEP;
    registers_set(&snapshot->registers, arch->sp, syscall.sp);
    registers_set(&snapshot->registers, arch->pc, syscall.pc);
    for (size_t i = 0; i < SYSCALL_ARGUMENTS && syscall.call.active; i++)
        if (arch->syscall_registers[i] < REGISTER_COUNT)
            registers_set(&snapshot->registers, arch->syscall_registers[i], syscall.call.arguments[i]);
    return PROC_ASLEEP;
}
