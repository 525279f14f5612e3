/* With `perf record --call-graph fp,defer`, a sample holds a cookie in place of its user frames. The kernel
 * writes those when the thread returns to user code, in a PERF_RECORD_CALLCHAIN_DEFERRED with that cookie. A
 * thread's records wait here until then, so that they stay in order. */
#pragma once

#include "hstack/perf/perf_event.h"
#include "hstack/perf/perf_file.h"

struct held_record {
    const struct perf_event_header *record;
    const struct perf_file_event *event;
};

struct deferring_thread {
    uint64_t key; /* the tid */
    uint64_t cookie;
    VECTOR(struct held_record) records;
};

/* Set `release`, and leave the rest zero. */
struct deferred_chains {
    /* `chain` is empty if it never came. */
    void (*release)(struct deferred_chains *chains, const struct perf_event_header *record,
                    const struct perf_file_event *event, struct deferred_chain chain);
    TABLE(struct deferring_thread) threads;
    size_t bytes;
};

/* `sample` is NULL for other records. True if the record was copied, to be released later. */
bool deferred_chains_hold(struct deferred_chains *chains, pid_t tid, struct held_record held,
                          const struct perf_sample *sample);

/* Releases the thread's records. Give an empty chain when it exits or execs. */
void deferred_chains_resolve(struct deferred_chains *chains, pid_t tid, struct deferred_chain chain);

/* Releases all that is left, and frees the table. */
void deferred_chains_finish(struct deferred_chains *chains);
