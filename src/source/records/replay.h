/* From the kernel's perf records, in time order, to a profile. A perf.data and --sample-on share it. */
#pragma once

#include "hstack/perf/perf_event.h"
#include "hstack/unwind/frame_chain.h"
#include "task_table.h"

struct cut_trace {
    const struct trace *key;
};

struct replay {
    struct profile *profile;
    struct recorded_machine machine;
    struct task_table table; /* takes the records other than samples */
    bool is_foreign;         /* its registers are of an architecture that this build does not know */
    uint64_t start_time;     /* the time of the first sample, unless set before */
    uint64_t samples;
    TABLE(struct cut_trace) cut_traces; /* of a perf.data: those that end with a full copy of the stack */
    size_t cut_size;

    struct module *kernel, *beyond_kernel;
    size_t modules_seen;
    struct chain_checker checker;
    struct walk walk, user_walk;
};

/* For a perf.data, fill in `machine` afterwards. */
void replay_init(struct replay *replay, struct profile *profile, struct image_store *store,
                 const struct selection *selection);
void replay_free(struct replay *replay);

const struct trace *replay_trace(struct replay *replay, struct program *program,
                                 const struct perf_event_attr *attributes, const struct perf_sample *sample);

/* Adds the sample to the profile. */
void replay_sample(struct replay *replay, struct task *task, const struct perf_event_attr *attributes,
                   const struct perf_sample *sample, uint64_t weight);

/* The number of events that the sample stands for. */
uint64_t replay_weight(const struct perf_event_attr *attributes, const struct perf_sample *sample);

/* "cycles" for "cycles:ppp", "cycles/period=9/" and "cpu_core/cycles/P". Interned. */
const char *replay_short_name(const char *name);

/* The event's name for the profile, which says so if only one side was sampled. Interned. */
const char *replay_event_name(const char *name, const struct perf_event_attr *attributes);
