/* The driver of every run over live processes: it opens the source, starts the command, and samples to the
 * end. */
#pragma once

#include "hstack/counters/process_monitor.h"
#include "hstack/counters/usage_monitor.h"
#include "options.h"

/* What an observer may know of the run. */
struct live_run {
    const struct options *options;
    struct profile *profile;
    struct usage_monitor *monitor;     /* NULL for a single snapshot */
    struct process_monitor *processes; /* NULL if the view shows nothing of what it reads */
    uint64_t started_at, deadline;
    bool source_finished; /* the count was reached, or every target has ended */
    bool is_over;         /* an observer may set this to end the run */
};

/* Brings the figures of threads and processes up to date. */
void live_run_read_usage(const struct live_run *run);

/* The part of a view that acts during the run. Embed it in your own struct. Any function may be NULL. An
 * error ends the run. */
struct run_observer {
    /* Called once the target is open. */
    struct error *(*start)(struct run_observer *observer, struct live_run *run);
    /* Called whenever `due_at` has passed, and when the run is over. */
    struct error *(*update)(struct run_observer *observer, struct live_run *run);
    /* Called after a successful start, before the wait for the command. */
    void (*finish)(struct run_observer *observer, const struct live_run *run);
    uint64_t due_at;
};

/* Every error has been printed already. */
struct run_outcome {
    bool started;
    bool observer_failed;
    int status; /* for hstack to exit with */
};

/* Fills the profile. Add any listeners to it first. -r needs no store. */
struct run_outcome live_run(const struct options *options, struct profile *profile, struct image_store *store,
                            struct run_observer *observer);
