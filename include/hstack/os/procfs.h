/* A thread's files in /proc. Each reader returns false, with errno, once the thread has gone. */
#pragma once

#include "hstack/model/snapshot.h"

#include <sys/types.h>

struct task_id {
    pid_t pid, tid;
};

/* Opens /proc/PID/task/TID/`name`. */
int procfs_open(struct task_id task, const char *name);
ssize_t procfs_read(struct task_id task, const char *name, char *buffer, size_t size);
char *procfs_read_all(struct task_id task, const char *name);

/* What follows "`name`:" at the start of a line, or "". */
const char *procfs_field(const char *text, const char *name);

/* What one of its descriptors leads to: a path, or a text such as "pipe:[4711]". */
bool procfs_descriptor_link(struct task_id task, int fd, char *buffer, size_t size);

/* Whether it is in hstack's own namespace of this kind, such as "pid". */
bool procfs_shares_namespace(struct task_id task, const char *kind);

struct task_stat {
    char name[64];
    char state;
    pid_t parent, group;
    bool is_kernel_thread, is_exiting, forked_without_exec;
    uint64_t minor_faults, major_faults;
    uint64_t user_ticks, system_ticks; /* of sysconf(_SC_CLK_TCK) */
    uint64_t child_ticks;              /* CPU time of the children that its process has waited for */
    uint64_t start_ticks;
    uint64_t sp; /* 0 since Linux 4.9 */
    bool is_realtime;
    int cpu; /* that it last ran on */
};

/* The length of the ticks of that file. */
uint64_t procfs_tick_ns(void);

bool procfs_stat(struct task_id task, struct task_stat *stat);
bool procfs_parse_stat(const char *text, struct task_stat *stat);

struct schedstat {
    uint64_t cpu_ns, queued_ns;
    uint64_t runs; /* times that it was put on a CPU */
};

bool procfs_schedstat(struct task_id task, struct schedstat *schedstat);
bool procfs_parse_schedstat(const char *text, struct schedstat *schedstat);

/* Through any kind of descriptor, not only the disk's. */
struct task_io {
    uint64_t bytes_read, bytes_written, read_calls, write_calls;
    uint64_t bytes_to_disk; /* counted as pages are dirtied, and so before the call returns */
};

bool procfs_parse_io(const char *text, struct task_io *io);

struct task_status {
    char state;
    pid_t pid, tracer;
    pid_t inner_pid, inner_tid; /* in its own PID namespace; 0 if that is another, before Linux 4.1 */
    uid_t uid, filesystem_uid;
    gid_t filesystem_gid;
    bool has_seccomp;
    uint64_t voluntary_switches, involuntary_switches;
};

bool procfs_status(struct task_id task, struct task_status *status);

/* The signals that have a handler: bit 0 for signal 1. */
uint64_t procfs_caught_signals(struct task_id task);

/* The `syscall` file. */
struct task_syscall {
    bool running; /* or runnable; then nothing else is known */
    struct system_call call;
    uint64_t sp, pc;
};

bool procfs_parse_syscall(const char *text, struct task_syscall *syscall);
