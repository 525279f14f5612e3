/* One ptrace stop: seize, interrupt, copy, detach. It runs in a helper, on memory shared with hstack. */
#pragma once

#include "hstack/capture/ptrace_helper.h"

struct stop_target {
    const struct stop_candidate *candidate;
    struct mapping_spans mappings;
    uint8_t *buffer; /* has room for the candidate's plan */
    void *heap_buffer;
};

/* False if the thread is still seized: then only the caller's exit releases it. */
bool ptrace_stop(const struct stop_request *request, const struct stop_target *target,
                 struct stop_result *result);

/* A dry run, so that no page of code or buffer is faulted in while a thread is held. */
void ptrace_stop_prepare(uint8_t *buffer);
