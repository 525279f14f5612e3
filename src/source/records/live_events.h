/* The samples of a perf event on live processes, each with the task that it came from. The timer of a run by
 * time and --sample-on share it. */
#pragma once

#include "hstack/os/process_list.h"
#include "hstack/os/procfs.h"
#include "hstack/perf/event_rings.h"
#include "replay.h"

struct live_events {
    const struct selection *selection;
    struct event_rings *rings;
    struct replay replay;
    struct id_list commands;            /* children of hstack that wait to exec */
    bool is_per_cpu;                    /* the events are on the CPUs, so no thread needs its own */
    uint64_t least_period, most_period; /* of events on threads, or 0 for that of the rings */
    uint64_t lost_changes;
};

struct live_sample {
    struct task *task;
    size_t cpu;
    struct perf_sample fields;
};

/* A `period` of 0 picks one that suits the event. Close it after an error too. */
struct error *live_events_open(struct live_events *events, struct profile *profile, struct image_store *store,
                               const struct selection *selection, const char *event, uint64_t period);
void live_events_close(struct live_events *events);

/* Follows a process from now on. With `watches_threads`, opens the events of all its threads. */
struct error *live_events_add_process(struct live_events *events, const struct process_entry *entry,
                                      bool watches_threads);

/* Opens the events of a thread of such a process, unless it has them. Gives 0 or an errno value. */
int live_events_watch_thread(struct live_events *events, struct task_id id);

/* Gives the event of each thread a random period in this range. Samples with the old periods that are still
 * in the rings should be taken first. */
void live_events_change_periods(struct live_events *events, uint64_t least, uint64_t most);

/* The next sample of a selected thread from before `horizon`. It is valid until the next call. */
bool live_events_next(struct live_events *events, uint64_t horizon, struct live_sample *sample);

/* Notes the losses of the rings in the profile, and ends the tasks whose exit records were lost. */
void live_events_check_losses(struct live_events *events);
