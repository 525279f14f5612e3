/* The rates, ratios and verdict that are derived from a thread's usage and counts. */
#pragma once

#include "hstack/model/profile.h"

/* NAN where unknown. Percents of time are of one CPU over the whole run, so that threads add up. */
struct figures {
    double cpu_percent, user_percent, system_percent;
    double queued_percent, throttled_percent;
    double faults_per_second, switches_per_second;
    double ipc, cache_miss_percent, branch_miss_percent;
};

struct figures thread_figures(const struct profile *profile, const struct thread *thread);
struct figures total_figures(const struct profile *profile);

/* Whether the thread used or waited for a CPU enough to be listed. */
bool figures_are_busy(const struct figures *figures);

/* A few words, interned, such as "mostly in the kernel"; NULL unless the figures support them. */
const char *thread_verdict(const struct profile *profile, const struct thread *thread);

/* Its name, with ":u" if the kernel's share had to be left out. Interned. */
const char *event_label(const struct event *event);

/* False where nothing was measured, as in a single snapshot or a perf.data. */
bool profile_has_usage(const struct profile *profile);
