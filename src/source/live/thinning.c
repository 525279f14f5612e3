/* Picks a timer's period, and the samples of it that count. */
#include "thinning.h"

#include "hstack/base/clock.h"
#include "hstack/base/memory.h"

#include <math.h>
#include <stdlib.h>

#define LONG_SLOT_PERIOD (10 * MILLISECOND)

enum {
    MOST_SAMPLES_PER_SLOT = 16,
    SHORTEST_CYCLE = 29,
    LONGEST_CYCLE = 47,
    SHORTEST_THREAD_CYCLE = 7,
    LONGEST_THREAD_CYCLE = 13,
};

static unsigned random_below(unsigned limit)
{
    return (unsigned)(drand48() * limit);
}

uint64_t timer_longest_period(uint64_t interval)
{
    return MAX(MIN(interval, LONG_SLOT_PERIOD), interval / MOST_SAMPLES_PER_SLOT);
}

struct timer_rate timer_rate_of(uint64_t interval, uint64_t period)
{
    const double without_drops = 1e18;
    if (!period || period >= interval)
        return (struct timer_rate){period, 1, without_drops};
    uint64_t group = (interval - 1) / period;
    return (struct timer_rate){period, (unsigned)group,
                               (double)interval / (double)(interval - group * period)};
}

static uint64_t period_with_cycle(uint64_t interval, uint64_t longest, unsigned cycle)
{
    uint64_t group = (interval + longest - 1) / longest;
    return interval * (cycle - 1) / (cycle * group);
}

struct timer_rate timer_rate_choose(uint64_t interval, uint64_t longest)
{
    unsigned cycle = SHORTEST_CYCLE + random_below(LONGEST_CYCLE - SHORTEST_CYCLE + 1);
    return timer_rate_of(interval, period_with_cycle(interval, longest, cycle));
}

struct period_range timer_periods_for_threads(uint64_t interval, uint64_t longest)
{
    return (struct period_range){period_with_cycle(interval, longest, SHORTEST_THREAD_CYCLE),
                                 period_with_cycle(interval, longest, LONGEST_THREAD_CYCLE)};
}

struct thinning thinning_start_early(struct timer_rate rate)
{
    return (struct thinning){rate.group, .kept = random_below(rate.group), .until_drop = -1,
                             .until_cycle = rate.cycle};
}

uint64_t timer_phase_next(struct timer_phase *phase, struct timer_rate rate, uint64_t now, bool varies)
{
    /* The part of a period that has passed is lost, so an early change waits for a moment when that is small.
     */
    const double part_per_firing = 0.3, usual_loss = 0.08, spread = 0.3, correction = 0.3;
    if (!varies && (!phase->period || phase->period == rate.period))
        return 0;
    if (phase->period) {
        double elapsed = (double)(now - phase->started_at), firings = floor(elapsed / (double)phase->period);
        if (elapsed / (double)phase->period - firings > part_per_firing * (firings - 1))
            return 0;
        phase->lead += firings - elapsed / (double)rate.period;
    }
    double factor = 1 - usual_loss + correction * fmax(-1, fmin(phase->lead, 1)) + spread * (drand48() - 0.5);
    phase->started_at = now;
    return phase->period = varies ? (uint64_t)(factor * (double)rate.period) : rate.period;
}

bool thinning_keeps(struct thinning *thinning, struct timer_rate rate)
{
    if (thinning->group != rate.group) {
        double until_cycle = drand48() * rate.cycle;
        *thinning = (struct thinning){rate.group, random_below(rate.group), random_below(rate.group),
                                      until_cycle - drand48() * rate.cycle, until_cycle};
    }
    if (thinning->until_drop < 0) {
        /* Two drops may fall into one group, and the second then takes the next. */
        thinning->until_drop = fmax(0, thinning->until_cycle + drand48() * rate.cycle);
        thinning->until_cycle += rate.cycle;
    }
    bool keeps = thinning->position == thinning->kept && thinning->until_drop >= 1;
    if (++thinning->position == rate.group)
        *thinning = (struct thinning){rate.group, 0, random_below(rate.group), thinning->until_drop - 1,
                                      thinning->until_cycle - 1};
    return keeps;
}
