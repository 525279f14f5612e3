/* What a perf.data says about itself, in its header or in the records that replace the header in a pipe. */
#pragma once

#include "hstack/base/cursor.h"
#include "hstack/perf/perf_file.h"

void perf_facts_add_event(struct perf_facts *facts, struct cursor attributes, struct cursor ids);

/* Ignores features that hstack has no use for. */
bool perf_facts_wants_feature(uint64_t feature);
void perf_facts_add_feature(struct perf_facts *facts, uint64_t feature, struct cursor content);

/* Takes one of perf's own records. */
void perf_facts_add_record(struct perf_facts *facts, const struct perf_event_header *record);

/* The event that a record from the kernel belongs to; NULL for a sample with an unknown id. */
struct perf_file_event *perf_facts_event_of(const struct perf_facts *facts,
                                            const struct perf_event_header *record);

void perf_facts_free(struct perf_facts *facts);
