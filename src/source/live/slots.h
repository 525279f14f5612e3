/* Moves the slots that are decided from the threads' accounts to the profile. */
#pragma once

#include "cpu_timer.h"

struct slot_booker {
    struct targets *targets;
    const struct sampler_options *options;
    const struct cpu_timer *timer;
    uint64_t ended_checked_at;
};

/* Books what can be decided of the slots before `end`, and removes the threads that had ended before the
 * latest poll. With NEVER for the time of that, the run is over, and it books them all. */
void slots_book(struct slot_booker *booker, uint64_t end, uint64_t polled_at);
