/* Counting one event on one thread, with perf_event_open. */
#pragma once

#include "hstack/model/usage.h"
#include "hstack/perf/event_name.h"

#include <sys/types.h>

enum { CORE_KINDS = 4 };

/* How an event is counted here, by this user. */
struct counter_plan {
    struct perf_event_attr attributes;
    size_t part_count; /* one for each kind of core that can count it; 0 if it cannot be counted */
    struct {
        uint32_t type;
        uint64_t config;
    } parts[CORE_KINDS];
    bool misses_cores;       /* some kind of core cannot count it */
    bool user_only;          /* counting in the kernel was asked for too, and denied */
    const char *unavailable; /* interned: why it cannot be counted, and the way out */
};

/* Probes the event by opening it, disabled, on hstack itself. */
struct counter_plan counter_plan_make(const struct perf_event_attr *attributes);

/* All zeros is a closed one. */
struct counter {
    size_t count;
    int fds[CORE_KINDS];
};

struct counter_target {
    pid_t tid;
    bool from_exec;
    bool with_offspring;          /* threads and processes that it starts from now on count too */
    const struct counter *leader; /* to form a group with, if the PMU can; or NULL */
};

/* False, with errno. */
bool counter_open(struct counter *counter, const struct counter_plan *plan, struct counter_target target);
void counter_close(struct counter *counter);

/* Whether file_is_spare holds for all of its descriptors. */
bool counter_is_spare(const struct counter *counter);

/* Still works when the thread has ended. Unknown if it was never scheduled on the PMU. */
struct event_count counter_read(const struct counter *counter, const struct counter_plan *plan);

/* What read() gives for one part. */
struct counter_reading {
    uint64_t value, enabled_ns, running_ns;
};

struct event_count counter_combine(const struct counter_reading *parts, size_t count, bool misses_cores);
