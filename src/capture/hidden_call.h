/* Arm's registers do not show the system call of a stopped thread, and its result has overwritten its first
 * argument. Both must be worked out. On other instruction sets these functions have nothing to do. */
#pragma once

#include "hstack/os/procfs.h"

/* Fills in the call. Its first argument may be ARGUMENT_UNKNOWN. */
void hidden_call_find(struct task_id task, struct snapshot *stopped);

/* If a stop failed this call with EINTR, it could be made again. */
bool hidden_call_can_restart(struct task_id task, const struct snapshot *asleep);

/* The call waits with a signal mask of its own, and so must not miss the EINTR that a handler causes. */
bool hidden_call_awaits_signal(const struct snapshot *snapshot);

/* The interruption is a real signal's: its handler will run once the thread goes on. */
bool hidden_call_has_signal(struct task_id task, const struct snapshot *stopped);
