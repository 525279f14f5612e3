/* Snapshots by time: each tick looks at every selected thread. */
#pragma once

#include "hstack/model/selection.h"
#include "hstack/source/source.h"
#include "hstack/symbolize/detail.h"
#include "hstack/symbolize/store.h"

enum method { METHOD_AUTO, METHOD_PTRACE, METHOD_TIMER };

struct sampler_options {
    bool single; /* one snapshot at once, in detail */
    struct detail_options detail;
    uint64_t count; /* of ticks; 0 for no limit */
    uint64_t interval;
    enum method method;
    bool may_harm; /* --stop */
};

/* Adds the threads that exist now to the profile. */
struct error *sampler_open(struct profile *profile, struct image_store *store,
                           const struct selection *selection, const struct sampler_options *options,
                           struct source **out);
