/* Stops threads, one at a time and only to copy them.
 *
 * The stops are made by a child process in a group of its own. It finishes a stop that it has begun even if
 * hstack is killed or suspended, and its exit is the only way to withdraw a stop that never arrives. */
#pragma once

#include "hstack/capture/stack_copy.h"
#include "hstack/os/procfs.h"

struct ptrace_helper;

struct hold_request {
    struct task_id task;
    struct stack_plan plan;
    bool even_asleep; /* else a thread that is not running is left alone */
    long asleep_in;   /* with even_asleep: the number of the call that it was seen in */
    bool wants_vectors;
    bool spares_siblings; /* no stop while it could fail another thread's call */
    bool has_forked;
    /* A stop sent from another CPU lands at the thread's next system call. From its own CPU, woken by a
     * timer, it lands where the thread's time is spent. */
    bool from_its_cpu;
    bool is_restless; /* it sleeps and wakes every few microseconds, and would keep step with a short nap */
};

enum hold_status { HOLD_COPIED, HOLD_ASLEEP, HOLD_GONE, HOLD_REFUSED, HOLD_TIMED_OUT, HOLD_WOULD_HARM };

struct hold_result {
    enum hold_status status;
    uint64_t duration;        /* from the interrupt to the release */
    struct snapshot snapshot; /* valid until the next request */
};

/* With `as_thread`, the stops come from a thread of hstack itself, for where Yama lets only an ancestor
 * trace. */
struct ptrace_helper *ptrace_helper_new(bool as_thread);
void ptrace_helper_free(struct ptrace_helper *holder);

const struct hold_result *ptrace_helper_copy(struct ptrace_helper *holder, const struct hold_request *request,
                                             const struct maps *maps);
