/* Compares a thread's stacks with its idle wait, and with those of its short jobs. A path is the outermost
 * frames of a stack. */
#pragma once

#include "hstack/base/table.h"
#include "hstack/model/trace.h"

struct path_count {
    uint64_t key; /* the hash of the path */
    uint64_t samples;
};

/* Set `idle`, and the rest to zero. */
struct call_paths {
    const struct trace *idle;
    TABLE(struct path_count) counts;
    uint64_t usual_samples;
};

/* Counts samples of a short job. */
void call_paths_add_usual(struct call_paths *paths, const struct trace *trace, uint64_t samples);
void call_paths_free(struct call_paths *paths);

/* Whether the stack is within the call in which the thread sleeps when it is idle. */
bool trace_is_in_idle_call(const struct trace *trace, const struct trace *idle);

struct path_facts {
    uint64_t rare_path;        /* the hash of its shortest path that short jobs seldom take; or 0 */
    const struct site *branch; /* the call by which it leaves the stack of the idle wait; or NULL */
};

struct path_facts call_paths_classify(const struct call_paths *paths, const struct trace *trace);
