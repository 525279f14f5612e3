/* What a thread used during the run. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* From procfs. */
struct usage {
    bool known;
    uint64_t wall_ns; /* how long it was watched */
    uint64_t cpu_ns, user_ns, system_ns;
    uint64_t queued_ns;    /* runnable, waiting for a CPU */
    uint64_t throttled_ns; /* its cgroup was out of quota */
    uint64_t minor_faults, major_faults;
    uint64_t voluntary_switches, involuntary_switches;
};

/* A counter that was asked for. Texts are interned. */
struct event {
    const char *name;
    const char *unavailable; /* why it cannot be counted here, and the way out; or NULL */
    bool user_only;
};

struct event_count {
    bool known;
    uint64_t value;  /* scaled up, if the counter was multiplexed */
    double coverage; /* the share of the time that it really counted */
};
