/* Reads a thread through /proc alone. It is not stopped, and not woken. */
#pragma once

#include "hstack/target/procfs.h"
#include "hstack/target/stack_copy.h"

enum peek_file { PEEK_SCHEDSTAT, PEEK_SYSCALL, PEEK_STAT, PEEK_FILE_COUNT };

/* Open files are several times quicker to read again, and never lead to a later thread with the same id. */
struct peephole {
    struct task_id task;
    int files[PEEK_FILE_COUNT];
    unsigned kept; /* the files before this one stay open, while descriptors are plentiful */
};

enum peek_result { PEEK_ASLEEP, PEEK_RUNNING, PEEK_GONE, PEEK_REFUSED };

struct peephole peephole_at(struct task_id task);
void peephole_keep(struct peephole *peephole, unsigned file_count);
void peephole_close(struct peephole *peephole);

/* A sleeping thread has not run for as long as this stays the same. */
bool peek_progress(struct peephole *peephole, struct schedstat *progress);
bool progress_equal(const struct schedstat *a, const struct schedstat *b);

bool peek_stat(struct peephole *peephole, struct task_stat *stat);

/* Running or runnable. */
bool peek_is_awake(struct peephole *peephole);

/* Of the registers, it gives sp, pc and a system call's arguments. */
enum peek_result peek_registers(struct peephole *peephole, const struct arch *arch,
                                struct snapshot *snapshot);
