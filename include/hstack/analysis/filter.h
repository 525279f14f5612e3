/* Which snapshots a view counts. */
#pragma once

#include "hstack/model/profile.h"

/* A runnable thread is off the CPU. */
enum state_filter { ALL_STATES, ON_CPU, OFF_CPU };

static inline bool filter_admits(enum state_filter filter, const struct tally *tally)
{
    return filter == ALL_STATES || (filter == ON_CPU) == (tally->key.state == STATE_RUNNING);
}
