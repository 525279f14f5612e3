/* When to take the ticks: one at a random moment of each slot, so that no program can keep step with them. */
#pragma once

#include "hstack/model/profile.h"

struct schedule {
    uint64_t start, interval;
    uint64_t slot; /* of the next tick */
    uint64_t due;
};

struct schedule schedule_start(uint64_t now, uint64_t interval);

uint64_t schedule_slot_at(const struct schedule *schedule, uint64_t time);

/* Notes the tick that was due and began at `began`, and picks the next. A slot that has passed by `now` gets
 * no tick, and is counted as missed. */
void schedule_advance(struct schedule *schedule, uint64_t began, uint64_t now, struct run_facts *run);
