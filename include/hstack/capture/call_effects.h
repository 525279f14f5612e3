/* What a ptrace stop does to the system call that a thread is in, and how to undo it. */
#pragma once

#include "hstack/os/procfs.h"

#include <sys/uio.h>

enum stop_effect {
    /* The call goes on as it was, and /proc shows the same afterwards. */
    STOP_UNSEEN,
    /* Its result is the same, but it becomes restart_syscall or starts its timeout again. */
    STOP_RESTARTS,
    /* It could fail or return a short count. So could any call that is not in the table. */
    STOP_HARMS,
};

/* The answer takes it that stopped_call_mend follows the stop. */
enum stop_effect sleeper_stop_effect(struct task_id task, const struct snapshot *asleep);

/* A stop would not move the end of this sleep. That holds for STOP_UNSEEN, and for restart_syscall. */
bool sleeper_keeps_deadline(struct task_id task, const struct snapshot *asleep);

enum call_repair {
    REPAIR_NONE,
    /* The call has had no effect. It starts again, and so does its timeout. */
    REPAIR_RESTART,
    /* It was cut midway, and can be made again from its start. A call that takes longer than the time
     * between two stops would never end, so the caller must now leave the thread alone for a while. */
    REPAIR_REPEAT,
    /* It may have been cut, and that cannot be undone. */
    REPAIR_IMPOSSIBLE,
};

/* For a thread in a ptrace stop. With `was_running`, it entered its call a moment ago, so a call that would
 * become restart_syscall starts again instead. Neither of these two functions allocates. */
enum call_repair stopped_call_repair(struct task_id task, const struct snapshot *stopped, bool was_running);

/* For the tracer, once `stopped` has been read from the NT_PRSTATUS `regset`. Fills in the call where the
 * regset does not show it, decides on the repair, and makes it. One PTRACE_SETREGSET does that, so the tracer
 * may die at any moment after it. */
enum call_repair stopped_call_mend(struct task_id task, struct iovec *regset, struct snapshot *stopped,
                                   bool was_running);

/* The call starts a child process, or waits for one. */
bool call_concerns_child(const struct snapshot *snapshot);

/* The kernel tests for a signal after each such piece of a transfer, even if it need not wait. */
enum { TERMINAL_PIECE = 2048, GENERATOR_PIECE = 4096 };

/* The kinds of descriptor that a process has, of those on which a stop can cut a call. */
struct cuttable_descriptors {
    bool generator; /* for reading: /dev/urandom, /dev/zero */
    bool terminal;  /* blocking, for writing */
    bool stream;    /* blocking, for writing: a pipe or a stream socket */
    /* A blocking socket other than stdout and stderr, or an io_uring. /proc/PID/io does not count send, recv
     * or io_uring_enter. */
    bool uncounted;
    bool nonblocking_socket; /* on which a short count is usual, and so no harm */
};

#define ALL_CUTTABLE_DESCRIPTORS \
    ((struct cuttable_descriptors){.generator = true, .terminal = true, .stream = true, .uncounted = true})

/* It has them all if they cannot be listed. It takes a few microseconds for each descriptor. */
struct cuttable_descriptors cuttable_descriptors_find(struct task_id task);
