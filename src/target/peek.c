#include "hstack/target/peek.h"

#include "hstack/arch/arch.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/file.h"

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

struct peephole peephole_at(struct task_id task)
{
    return (struct peephole){task, {-1, -1, -1}};
}

void peephole_keep(struct peephole *peephole, unsigned file_count)
{
    peephole->kept = file_count;
    for (unsigned file = file_count; file < PEEK_FILE_COUNT; file++) {
        if (peephole->files[file] >= 0) {
            close(take_fd(&peephole->files[file]));
            ++*spare_descriptors();
        }
    }
}

void peephole_close(struct peephole *peephole)
{
    peephole_keep(peephole, 0);
}

static bool read_file(struct peephole *peephole, enum peek_file file, char *text, size_t size)
{
    static const char *const names[PEEK_FILE_COUNT] = {"schedstat", "syscall", "stat"};
    int *fd = &peephole->files[file];
    bool is_kept = file < peephole->kept;
    if (*fd < 0 && is_kept && *spare_descriptors() > 0) {
        *fd = file_keep_if_spare(procfs_open(peephole->task, names[file]));
        *spare_descriptors() -= *fd >= 0;
    }
    return (*fd >= 0 ? file_reread_small(*fd, text, size)
                     : procfs_read(peephole->task, names[file], text, size)) > 0;
}

bool peek_progress(struct peephole *peephole, struct schedstat *progress)
{
    char text[96];
    bool was_read = read_file(peephole, PEEK_SCHEDSTAT, text, sizeof text);
    if (was_read && procfs_parse_schedstat(text, progress) && progress->runs)
        return true;
    if (!was_read && errno != ENOENT)
        return false;

    /* Some kernels lack the file, or leave it at zero. */
    struct task_status status;
    if (!procfs_status(peephole->task, &status))
        return false;
    *progress = (struct schedstat){.runs = status.voluntary_switches + status.involuntary_switches};
    return true;
}

bool progress_equal(const struct schedstat *a, const struct schedstat *b)
{
    return a->cpu_ns == b->cpu_ns && a->runs == b->runs;
}

bool peek_stat(struct peephole *peephole, struct task_stat *stat)
{
    char text[1536];
    return read_file(peephole, PEEK_STAT, text, sizeof text) && procfs_parse_stat(text, stat);
}

bool peek_is_awake(struct peephole *peephole)
{
    return peek_registers(peephole, NULL, &(struct snapshot){0}) == PEEK_RUNNING;
}

enum peek_result peek_registers(struct peephole *peephole, const struct arch *arch, struct snapshot *snapshot)
{
    char text[256];
    struct task_syscall syscall;
    if (!read_file(peephole, PEEK_SYSCALL, text, sizeof text) || !procfs_parse_syscall(text, &syscall))
        return errno == ESRCH || (errno == ENOENT && !peek_stat(peephole, &(struct task_stat){0}))
                   ? PEEK_GONE
                   : PEEK_REFUSED;
    if (syscall.running)
        return PEEK_RUNNING;

    *snapshot = (struct snapshot){.arch = arch, .call = syscall.call};
    if (!arch || !syscall.pc) /* it is exiting, or works for the kernel, as io_uring's threads do */
        return PEEK_ASLEEP;
    registers_set(&snapshot->registers, arch->sp, syscall.sp);
    registers_set(&snapshot->registers, arch->pc, syscall.pc);
    for (size_t i = 0; i < SYSCALL_ARGUMENTS && syscall.call.active; i++)
        if (arch->syscall_registers[i] < REGISTER_COUNT)
            registers_set(&snapshot->registers, arch->syscall_registers[i], syscall.call.arguments[i]);
    return PEEK_ASLEEP;
}
