/* Puts records in time order. perf drains one CPU's ring buffer after another, and ends each pass with a
 * FINISHED_ROUND record. No record is older than the newest of two rounds before. So only two rounds are ever
 * queued. */
#pragma once

#include "hstack/perf/perf_file.h"
#include "perf_block.h"

struct queued_record {
    const struct perf_event_header *record;
    struct perf_file_event *event;
    uint64_t time;
    struct perf_block *block; /* the order releases it */
    uint64_t sequence;
    size_t size; /* the record's, to prefetch it without touching it */
};

/* All zeros is an empty one. */
struct perf_order {
    VECTOR(struct queued_record) queued;
    size_t given, ready; /* queued[given..ready) may be handed out */
    uint64_t sequence;
    uint64_t newest, newest_of_last_round;
    uint64_t in_order_until; /* no record that is still to come is older */
    bool holds_back;         /* rounds release nothing; it ends when the queue is full */
};

/* Call these four only once perf_order_take has given NULL. */
void perf_order_add(struct perf_order *order, struct queued_record queued);
void perf_order_end_round(struct perf_order *order);
void perf_order_stop_holding(struct perf_order *order);
void perf_order_end(struct perf_order *order);

/* The next record that is known to be in order, valid until the next call; or NULL. */
const struct queued_record *perf_order_take(struct perf_order *order);

void perf_order_free(struct perf_order *order);
