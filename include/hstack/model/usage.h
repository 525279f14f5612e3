/* What a thread used during the run. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* From procfs. */
struct usage {
    bool known;
    bool queued_known; /* some kernels keep no such figure */
    uint64_t wall_ns;  /* how long it was measured */
    uint64_t cpu_ns;
    uint64_t user_ns, system_ns; /* both 0 if it ran too briefly for the kernel to tell them apart */
    uint64_t queued_ns;          /* runnable, waiting for a CPU */
    uint64_t throttled_ns;       /* its cgroup was out of quota */
    uint64_t minor_faults, major_faults;
    uint64_t voluntary_switches, involuntary_switches;
    uint64_t switches; /* both kinds, and those whose kind is not known */
    bool from_samples; /* as in a part of a run: only wall, CPU and queued time are known */
};

/* Below this, a count is shown as an estimate. */
#define FULL_COVERAGE 0.999

struct event_count {
    bool known;
    bool partial;    /* a lower bound: some of the thread's work went uncounted */
    uint64_t value;  /* scaled up, if the counter was multiplexed */
    double coverage; /* the share of the time that it really counted */
};

/* A counter that was asked for. Texts are interned. */
struct event {
    const char *name;
    const char *unavailable; /* why it cannot be counted here, and the way out; or NULL */
    const char *gap;         /* why some threads have no count; or NULL */
    bool named;              /* by the user; else it is a default one */
    bool user_only;
    bool is_time;             /* it counts nanoseconds */
    struct event_count total; /* of all threads; with inherited counters, of unseen ones too */
};

/* The growth from `before` to `after`. No figure falls below 0. */
struct usage usage_since(const struct usage *after, const struct usage *before);
struct event_count event_count_since(const struct event_count *after, const struct event_count *before);

/* Adds the amounts. Wall and throttled time are common to threads, so the longer one is kept. */
void usage_add(struct usage *sum, const struct usage *part);

/* Adds a thread's count to a total that began as NO_COUNTS_YET. */
#define NO_COUNTS_YET ((struct event_count){.coverage = 1})
void event_count_add(struct event_count *sum, const struct event_count *part);

/* Divides `cpu_ns` between user and system time in the given proportion. */
void usage_divide_cpu(struct usage *usage, uint64_t user, uint64_t system);
