/* Snapshots by event: the kernel takes one at every Nth page fault, cache miss or tracepoint. */
#pragma once

#include "hstack/model/selection.h"
#include "hstack/source/source.h"
#include "hstack/symbolize/store.h"

/* A `period` of 0 picks one that suits the event. */
struct error *event_sampler_open(struct profile *profile, struct image_store *store,
                                 const struct selection *selection, const char *event, uint64_t period,
                                 struct source **out);

/* Ends the run after exactly this many samples; 0 for no limit. */
void event_sampler_limit(struct source *source, uint64_t count);
