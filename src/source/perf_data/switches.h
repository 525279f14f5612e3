/* Turns the context switches of a perf.data into waits: from the moment that a thread leaves its CPU, with
 * the stack that was sampled then, until it is back. */
#pragma once

#include "../records/replay.h"
#include "hstack/perf/perf_file.h"

/* Set the first two, and leave the rest zero. If the run has an interval, a wait is cut into pieces of that
 * length, so that each part of a time axis has its share. */
struct switches {
    struct replay *replay;
    bool has_switch_records; /* of --switch-events; without them, only sched_switch tells who runs next */

    TABLE(struct switch_state) threads;
    TABLE(struct trace_wait) waits_by_trace;
    uint64_t lost_at;        /* the time of the latest PERF_RECORD_LOST */
    uint64_t waits, unended; /* those that were added, and those whose end was not recorded */
};

/* Whether the event is sampled as a thread leaves its CPU. */
bool switches_are_sampled_by(const struct perf_file_event *event);

bool switches_have_records(const struct perf_facts *facts);

/* Whether the file can tell how long threads waited. */
bool switches_give_waits(const struct perf_facts *facts);

/* A PERF_RECORD_SWITCH or a PERF_RECORD_SWITCH_CPU_WIDE. */
void switches_take_record(struct switches *switches, const struct perf_event_attr *attributes,
                          const struct perf_event_header *record);

/* A sample of such an event. */
void switches_take_sample(struct switches *switches, const struct perf_file_event *event,
                          const struct perf_sample *sample);

/* For a sample on CPU: how long the thread has run since its last one; 0 if that is unknown. */
uint64_t switches_take_run_time(struct switches *switches, const struct perf_sample *sample);

/* The thread has exited, or its id is a new thread's. */
void switches_forget(struct switches *switches, pid_t tid);

/* Adds the waits that last until the end of the file, and frees the table. */
void switches_finish(struct switches *switches, uint64_t end_time);
