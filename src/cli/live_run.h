/* One run over live processes: their source, their monitor, and the command if there is one. */
#pragma once

#include "command.h"
#include "hstack/counters/usage_monitor.h"
#include "options.h"

struct live_run {
    const struct options *options;
    struct profile *profile;
    struct selection selection;
    struct usage_monitor *monitor; /* NULL for a single snapshot */
    struct source *source;
    struct command command;
    uint64_t deadline;
    int status; /* for hstack to exit with; whatever made it other than 0 has been said */
    bool stopped;
    uint64_t started_at, measured_at;
};

/* False if there is nothing to show. Whoever listens to the profile must do so before. */
bool live_run_start(struct live_run *run, const struct options *options, struct image_store *store);

/* Samples until the time `until`. False once the run is over: by its count, its duration, its target's end,
 * Ctrl-C or an error. */
bool live_run_advance(struct live_run *run, uint64_t until);

/* Completes the profile, and waits for the command. */
void live_run_finish(struct live_run *run);
