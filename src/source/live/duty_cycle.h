/* A timer on a thread is cancelled and started at each of its context switches, which reprograms the CPU's
 * clock each time. Where threads switch very often, the timers are on for only half of the time, at twice the
 * rate. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* All zeros is ready. */
struct duty_cycle {
    bool is_halved, is_paused;
    uint64_t counted_since, runs_before;
    uint64_t changed_at;
    int64_t surplus; /* of time on over time off */
};

struct duty_facts {
    uint64_t now, interval;
    uint64_t runs; /* of all threads, so far */
    uint64_t events;
};

/* Call it at each tick. It sets `is_halved` and `is_paused`. */
void duty_cycle_update(struct duty_cycle *duty, struct duty_facts facts);

/* Tells when the timers really changed to what the latest update has asked for. */
void duty_cycle_note_change(struct duty_cycle *duty, uint64_t time);
