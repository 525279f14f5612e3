/* Finds the thread that was on a CPU at a given moment, without perf events: the caller wakes on that CPU,
 * and the thread that it displaces has the same se.exec_start as itself. */
#pragma once

#include "hstack/base/table.h"
#include "hstack/capture/ptrace_helper.h"
#include "hstack/os/proc_files.h"

struct watched_files {
    uint64_t key; /* the tid */
    struct proc_files proc;
};

/* All zeros is ready. It belongs to one thread. */
struct displaced_finder {
    struct proc_files own;
    uint64_t last_ran; /* of the thread that was looked at last */
    TABLE(struct watched_files) candidates;
};

/* Sleeps until the request's moment, on its CPU. The candidate stays off the CPU until the caller sleeps.
 * With NULL, `why_not` is set. */
const struct stop_candidate *displaced_find(struct displaced_finder *finder,
                                            const struct stop_request *request, enum stop_status *why_not);

/* Whether the candidate that was just found has had a CPU since. */
bool displaced_has_run(struct displaced_finder *finder, struct task_id task);

/* Carries out the heap plan of the candidate that was just found, with no stop. The copy counts only if the
 * thread has not run meanwhile. */
void displaced_copy_heap(struct displaced_finder *finder, const struct stop_candidate *candidate,
                         void *buffer, struct stop_result *result);

/* A candidate's files in /proc, which the finder keeps open. */
struct proc_files *displaced_files(struct displaced_finder *finder, struct task_id task);

void displaced_finder_free(struct displaced_finder *finder);
