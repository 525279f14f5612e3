/* One ptrace stop: seize, interrupt, copy, detach. It runs in the holder, on memory shared with hstack. */
#pragma once

#include "hstack/capture/ptrace_helper.h"

struct hold_exchange {
    struct hold_request request;
    struct hold_result result;
    struct address_span *mappings; /* sorted */
    size_t mapping_count;
    uint8_t *buffer;
};

void hold_prepare(struct hold_exchange *exchange);

/* After HOLD_TIMED_OUT the thread is still seized, and only the caller's exit releases it. */
void hold_thread(struct hold_exchange *exchange);
