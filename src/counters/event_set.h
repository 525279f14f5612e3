/* The events of a run, and one thread's counters for all of them. */
#pragma once

#include "hstack/counters/procfs_fallback.h"
#include "hstack/model/profile.h"
#include "hstack/perf/counter.h"

struct planned_event {
    struct counter_plan plan;
    procfs_fallback *fallback; /* or NULL */
    int leader;                /* the earlier event that it forms a ratio with, or -1 */
};

struct event_set {
    struct profile *profile;
    VECTOR(struct planned_event) list; /* in the order of the profile's events */
    bool can_count;                    /* at least one event can be opened */
    bool descriptors_are_scarce;       /* the latest counters got descriptors that are not spare */
    const char *deferral;              /* why some threads were not given counters at once; or NULL */
};

/* Adds the events to the profile. `names` is a list as for -e, or NULL for none. */
struct error *event_set_open(struct event_set *set, struct profile *profile, const char *names);
void event_set_close(struct event_set *set);

/* One counter for each event; those that could not be opened are closed, and the event's `gap` says why.
 * NULL if there is nothing to open, or no descriptors are left. */
struct counter *event_set_attach(struct event_set *set, struct counter_target target);
void event_set_detach(struct event_set *set, struct counter *counters);

/* A thread's counts. `counters` may be NULL; `before_counters` is what it had used when they were attached.
 */
void event_set_count(struct event_set *set, const struct counter *counters,
                     const struct usage *before_counters, const struct usage *usage,
                     struct event_count *counts);
