/* Runs a timer faster than the slots, and keeps a fair share of its samples.
 *
 * The period is no simple fraction of the interval, so a program that repeats itself with the interval cannot
 * keep step with it. Of each `group` samples one is kept, and of each `cycle` groups one is dropped. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct timer_rate {
    uint64_t period;
    unsigned group;
    double cycle;
};

/* All zeros is ready. */
struct thinning {
    unsigned group; /* of the rate that it was set up for */
    unsigned position, kept;
    double until_drop, until_cycle; /* in groups, from the start of the current one */
};

/* A longer slot gets several samples, of which one is kept at random. */
uint64_t timer_longest_period(uint64_t interval);

/* How to leave one sample for each `interval`. A period that is too long for that keeps them all. */
struct timer_rate timer_rate_of(uint64_t interval, uint64_t period);

/* The rate with the longest period of at most `longest` that leaves one sample for each `interval`. */
struct timer_rate timer_rate_choose(uint64_t interval, uint64_t longest);

struct period_range {
    uint64_t least, most;
};

/* The same for timers on threads, which count CPU time. A thread that loses a few percent of its time would
 * bring a period just under the interval back into step, so these are about a tenth shorter.
 *
 * Each thread needs a period of its own. The timers of a pool's workers all start as a job starts, and one
 * period near a multiple of the job's length would find them all in the same part of it. */
struct period_range timer_periods_for_threads(uint64_t interval, uint64_t longest);

/* Starts with a whole cycle that drops no group, so that a busy CPU has a sample in every slot. Without this,
 * it starts at a random place, which is fair to a thread that soon ends. */
struct thinning thinning_start_early(struct timer_rate rate);

/* The schedule of a timer whose period can be changed, which starts it afresh. All zeros is ready. */
struct timer_phase {
    uint64_t started_at, period;
    double lead; /* how many more times it has fired than one with a fixed period would have */
};

/* The period to start the timer with now, or 0 to leave it. On average it fires at the given rate.
 *
 * A timer's interrupt also ends any sleep on its CPU that is within its slack. A program that sleeps in a
 * loop then falls into step with a fixed period, and a third of its samples can be lost. `varies` prevents
 * that. */
uint64_t timer_phase_next(struct timer_phase *phase, struct timer_rate rate, uint64_t now, bool varies);

bool thinning_keeps(struct thinning *thinning, struct timer_rate rate);
