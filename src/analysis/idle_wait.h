/* Learns from a thread's timeline where it waits when it has nothing to do. */
#pragma once

#include "hstack/base/table.h"
#include "hstack/model/profile.h"

struct sleep_place {
    const struct trace *key;
    uint64_t visits, time;
    uint32_t depth; /* in the program's own frames; the largest value if the stack is incomplete */
    bool is_lock, is_idle;
};

struct idle_waits {
    TABLE(struct sleep_place) places;
    const struct trace *main; /* NULL if the thread comes back to no wait */
};

struct idle_waits idle_waits_learn(const struct thread *thread);
void idle_waits_free(struct idle_waits *idle);

bool idle_waits_include(const struct idle_waits *idle, const struct tally *tally);
