/* Measures what each thread of a live run uses: procfs figures and perf counters. */
#pragma once

#include "hstack/model/profile.h"
#include "hstack/model/selection.h"

/* What the view shows. A counter on a task slows each of its context switches, so no other one is opened. */
enum counters_shown {
    COUNTERS_NONE,
    COUNTERS_SUMMARY, /* the hardware events behind IPC and the verdicts */
    COUNTERS_THREADS, /* every default hardware event */
    COUNTERS_TABLE,   /* those, and totals from counters that new tasks inherit */
    COUNTERS_TOTALS,  /* the totals alone, so that the PMU multiplexes fewer events */
};

struct usage_monitor;

/* Listens to the profile, so open it before the source. `events` is a list as for -e, or NULL. It replaces
 * the default events, and is always counted. An unknown name gives EINVAL. */
struct error *usage_monitor_open(struct profile *profile, const struct selection *selection,
                                 const char *events, enum counters_shown shown, struct usage_monitor **out);

/* Brings every thread's usage, counts, name and state letter up to date. They are totals for the run. */
void usage_monitor_read(struct usage_monitor *monitor);

void usage_monitor_close(struct usage_monitor *monitor);
