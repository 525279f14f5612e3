/* Stops threads with ptrace, only to copy them.
 *
 * Each stop is made by a helper: a child process in a group of its own. It finishes a stop that it has begun
 * even if hstack is killed, suspended or has stopped waiting. Where Yama lets only an ancestor trace, the
 * helpers are threads of hstack. */
#pragma once

#include "hstack/capture/call_effects.h"
#include "hstack/capture/stack_copy.h"
#include "hstack/capture/stop_risk.h"
#include "hstack/model/heap_copy.h"

enum { MOST_CANDIDATES = 256, ANY_CPU = -1 };

struct stop_candidate {
    struct task_id task;
    struct stack_plan plan;
    struct address_span stack;    /* the mapping that its sp lay in last time, or empty */
    const struct maps *maps;      /* only read where the plan asks for more than the usual copy */
    bool may_be_late;             /* it may be stopped even if the helper did not get the CPU on time */
    unsigned generation;          /* of the maps; it comes back in the result */
    const struct heap_plan *heap; /* for an interpreter's frames; or NULL */
    bool is_not_stopped;          /* only those are copied, while the helper has its CPU */
    struct stop_premise premise;  /* no stop begins unless it still holds */
};

struct stop_request {
    /* The helper wakes on this CPU at `moment`, and stops the candidate that it displaces there. With
     * ANY_CPU, it stops the first candidate at once. */
    int cpu;
    uint64_t moment;
    const struct stop_candidate *candidates;
    size_t count;

    bool even_asleep; /* else a thread that is not running is left alone */
    long asleep_in;   /* with even_asleep: the number of the call that it was seen in */
    bool wants_vectors;
    bool may_harm; /* else a visit leaves alone a thread whose call another stop has just cut */
};

enum stop_status {
    STOP_COPIED,
    STOP_HEAP_COPIED, /* with no stop, so the snapshot has nothing else */
    STOP_NOT_RUNNING,
    STOP_GONE,
    STOP_BUSY, /* it has a tracer */
    STOP_REFUSED,
    STOP_TIMED_OUT,
};

struct stop_result {
    enum stop_status status;
    int cpu;         /* of the request */
    uint64_t moment; /* of the request */
    struct task_id task;
    unsigned generation;
    uint64_t duration; /* from the interrupt to the release, less any wait for a CPU */
    enum call_repair repair;
    struct snapshot snapshot; /* valid until the next request */
};

struct ptrace_helpers;

struct ptrace_helpers *ptrace_helpers_new(bool as_threads);
void ptrace_helpers_free(struct ptrace_helpers *helpers);

/* Waits for the result until `deadline`. */
const struct stop_result *ptrace_helpers_stop(struct ptrace_helpers *helpers,
                                              const struct stop_request *request, uint64_t deadline);

/* Does not wait. False if too many requests are under way on that CPU. */
bool ptrace_helpers_send(struct ptrace_helpers *helpers, const struct stop_request *request);

/* The result of any request that was sent and is done, or NULL. Makes no system call. */
const struct stop_result *ptrace_helpers_receive(struct ptrace_helpers *helpers);

/* The requests that were sent no longer stop this thread, unless the stop has begun. */
void ptrace_helpers_withdraw(struct ptrace_helpers *helpers, pid_t tid);

/* Whether a request that was sent has yet to be received. */
bool ptrace_helpers_are_busy(const struct ptrace_helpers *helpers);

/* Whether a TracerPid is one of these helpers. */
bool ptrace_helpers_include(const struct ptrace_helpers *helpers, pid_t tracer);
