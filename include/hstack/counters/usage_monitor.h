/* Measures what each thread of a live run uses: procfs figures and perf counters. */
#pragma once

#include "hstack/model/profile.h"
#include "hstack/model/selection.h"

struct usage_monitor;

/* Listens to the profile, so open it before the source. `events` is a list as for -e, or NULL for the usual
 * ones. An unknown name gives EINVAL. */
struct error *usage_monitor_open(struct profile *profile, const struct selection *selection,
                                 const char *events, struct usage_monitor **out);

/* Brings every thread's usage, counts, name and state letter up to date. They are totals for the run. */
void usage_monitor_read(struct usage_monitor *monitor);

/* Leaves the CPU's counters to a command's totals, so that fewer take turns. Threads get no more of their
 * own. */
void usage_monitor_keep_totals_only(struct usage_monitor *monitor);

void usage_monitor_close(struct usage_monitor *monitor);
