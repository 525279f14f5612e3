/* What single snapshots of live threads and the threads of a core file have in common. */
#pragma once

#include "hstack/symbolize/detail.h"
#include "hstack/unwind/unwinder.h"

/* Gives the thread its detailed stack, and the trace that the walk found. The walk must have kept its states,
 * and is used up. The caller counts the sample, with a wait from wait_explain if the snapshot is inside a
 * system call. */
const struct trace *detailed_stack_build(struct thread *thread, struct code_map *map,
                                         const struct snapshot *snapshot, struct walk *walk,
                                         struct detail_options options);
