/* Measures what each thread of a live run uses: procfs figures and perf counters. */
#pragma once

#include "hstack/model/profile.h"
#include "hstack/model/selection.h"

struct meter;

/* Listens to the profile, so open it before the source. `events` is a list as for -e, or NULL for the usual
 * ones. An unknown name gives EINVAL. */
struct error *meter_open(struct profile *profile, const struct selection *selection, const char *events,
                         struct meter **out);

/* Brings every thread's usage, counts, name and state letter up to date. They are totals for the run. */
void meter_read(struct meter *meter);

/* Leaves the CPU's counters to a command's totals, so that fewer take turns. Threads get no more of their
 * own. */
void meter_keep_totals_only(struct meter *meter);

void meter_close(struct meter *meter);
