/* One thread's files in /proc, kept open for reading again. Reading them neither stops nor wakes the thread.
 */
#pragma once

#include "hstack/os/procfs.h"

enum proc_file { PROC_SCHEDSTAT, PROC_SYSCALL, PROC_STAT, PROC_STATUS, PROC_IO, PROC_SCHED, PROC_FILE_COUNT };

/* An open file is several times quicker to read again, and never leads to a later thread with the same id. */
struct proc_files {
    struct task_id task;
    int files[PROC_FILE_COUNT];
    unsigned kept; /* the files before this one stay open, while descriptors are plentiful */
};

enum proc_state { PROC_ASLEEP, PROC_RUNNING, PROC_GONE, PROC_REFUSED };

struct proc_files proc_files_at(struct task_id task);
void proc_files_keep(struct proc_files *proc, unsigned file_count);
void proc_files_close(struct proc_files *proc);

/* A sleeping thread has not run for as long as this stays the same. */
bool proc_files_progress(struct proc_files *proc, struct schedstat *progress);
bool progress_equal(const struct schedstat *a, const struct schedstat *b);

bool proc_files_stat(struct proc_files *proc, struct task_stat *stat);
bool proc_files_io(struct proc_files *proc, struct task_io *io);

/* How often it has gone to sleep; 0 if it has gone. */
uint64_t proc_files_sleeps(struct proc_files *proc);

/* When it was last on a CPU, by that CPU's scheduler clock (se.exec_start). 0 after a migration, and on
 * kernels built without CONFIG_SCHED_DEBUG. */
uint64_t proc_files_last_ran(struct proc_files *proc);

/* Running or runnable. */
bool proc_files_is_awake(struct proc_files *proc);

/* Of the registers, it gives sp, pc and a system call's arguments. */
enum proc_state proc_files_registers(struct proc_files *proc, const struct arch *arch,
                                     struct snapshot *snapshot);
