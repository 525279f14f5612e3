/* What a ptrace stop does to the system call that a thread is in. */
#pragma once

#include "hstack/base/clock.h"
#include "hstack/os/procfs.h"

/* The call goes on after a stop as if nothing had happened. */
bool call_survives_stop(struct task_id task, const struct snapshot *asleep);

/* The stop has failed the call, or would have a seccomp filter kill the process; and the call has done
 * nothing yet, so it can start afresh. Only for a thread that was running a moment ago: a timeout starts
 * afresh too. */
bool call_needs_restart(struct task_id task, const struct snapshot *stopped);

/* The call moves many bytes, and a stop in its midst would make it return early. */
bool call_can_be_cut(struct task_id task, const struct snapshot *snapshot);
bool call_was_cut(struct task_id task, const struct snapshot *stopped);

/* The thread's reads since `before`, which this updates, were long, and it has a device open whose long reads
 * any stop cuts, such as /dev/urandom. */
bool may_read_cuttable_device(struct task_id task, struct task_io *before);

/* Most children end within this time, or last. */
#define CHILD_YOUTH (SECOND / 2)

/* The thread has a young child, or `has_forked` of late, and leaves SIGCHLD to be ignored. The kernel drops
 * an ignored signal unless its thread is being traced; if the child ends during a stop, the signal fails
 * another thread's call with EINTR. */
bool awaits_ignored_signal(struct task_id task, bool has_forked);

/* The call starts a child, or waits for one. */
bool call_concerns_child(const struct snapshot *snapshot);
