/* Adds to a native stack the frames that an interpreter keeps in the heap. */
#pragma once

#include "hstack/model/heap_copy.h"
#include "hstack/unwind/unwinder.h"

/* Whether the process's runtime has such frames. A walk must keep its states for them. */
bool heap_frames_exist(struct code_map *map);

/* False unless this thread may have some. As everywhere in a runtime, `tid` is the one that the process
 * knows. */
bool heap_frames_plan(struct code_map *map, pid_t tid, struct heap_plan *plan);

/* Changes the walk's frames and states. Without a copy, it marks where frames are missing. False if a copy by
 * a new plan would do better; the walk is usable all the same. */
bool heap_frames_merge(struct code_map *map, pid_t tid, const void *heap_copy, struct walk *walk);

/* The same for a trace that came without a copy, as a timer's does. */
const struct trace *heap_frames_mark_missing(struct code_map *map, const struct trace *trace);
