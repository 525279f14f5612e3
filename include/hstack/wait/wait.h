/* Works out what waiting threads wait for, and which of them wait for each other. */
#pragma once

#include "hstack/os/procfs.h"
#include "hstack/symbolize/code_map.h"

/* Finds a thread of the same process by the id that the process knows it by; NULL if there is none. */
struct thread_finder {
    const struct thread *(*find)(struct thread_finder *finder, pid_t inner_tid);
};

/* Fills all but kernel_stack and owner_trace. The snapshot's call must be active. */
struct wait wait_explain(struct code_map *map, const struct snapshot *snapshot, const struct trace *trace,
                         struct thread_finder *finder);

/* Another thread can close the descriptor of a call, and open another file with its number. The call still
 * waits on the old file. That shows only if the kernel waits in a way that the new file does not allow. */
bool descriptor_is_replaced(struct task_id task, int fd);

/* A lock can change hands while its waiters sleep: reads the owner of this one again. */
void wait_update_owner(struct wait *wait, struct code_map *map, const struct arch *arch,
                       struct thread_finder *finder);

/* Lets the runtime of the process explain a wait, or a stopped thread, as one for a lock of its own. Without
 * a snapshot, it reads the owner of such a lock again. */
void wait_ask_runtime(struct wait *wait, struct code_map *map, pid_t inner_tid,
                      const struct snapshot *snapshot, struct thread_finder *finder);

/* Adds each cycle among the threads' latest waits to the profile, unless it has that cycle already. For a
 * live process, `is_unmoved` confirms that a member of a new cycle has not run since, and that its lock has
 * the same owner; it is NULL for a core file. */
void deadlocks_find(struct profile *profile, bool (*is_unmoved)(void *context, const struct tally *tally),
                    void *context);
