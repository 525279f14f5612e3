/* When to take the ticks: one at a random moment of each slot, so that no program can keep step with them. */
#pragma once

#include "hstack/model/profile.h"

struct schedule {
    uint64_t interval;
    uint64_t slot_start;
    uint64_t due;
    unsigned short random[3];
};

struct schedule schedule_start(uint64_t now, uint64_t interval, uint64_t seed);

/* Counts the tick that was due and began at `began`, and picks the next. Slots that have passed by `now` are
 * counted as missed, and never made up. */
void schedule_advance(struct schedule *schedule, uint64_t began, uint64_t now, struct run_facts *run);
