/* Picks a timer's period, and the samples of it that count. */
#include "thinning.h"

#include <math.h>
#include <stdlib.h>

enum { SHORTEST_CYCLE = 29, LONGEST_CYCLE = 47, SHORTEST_THREAD_CYCLE = 9, LONGEST_THREAD_CYCLE = 11 };

static unsigned random_below(unsigned limit)
{
    return (unsigned)(drand48() * limit);
}

static struct timer_rate rate_with_cycle(uint64_t interval, uint64_t longest, unsigned least, unsigned most)
{
    unsigned group = (unsigned)((interval + longest - 1) / longest);
    unsigned cycle = least + random_below(most - least + 1);
    return (struct timer_rate){interval * (cycle - 1) / ((uint64_t)cycle * group), group, cycle};
}

struct timer_rate timer_rate_choose(uint64_t interval, uint64_t longest)
{
    return rate_with_cycle(interval, longest, SHORTEST_CYCLE, LONGEST_CYCLE);
}

struct timer_rate timer_rate_choose_for_thread(uint64_t interval, uint64_t longest)
{
    /* A short cycle meets few phases of the interval, so they are made to drift, by 0.2% each sample. */
    enum { DRIFT_PARTS = 500 };
    struct timer_rate rate = rate_with_cycle(interval, longest, SHORTEST_THREAD_CYCLE, LONGEST_THREAD_CYCLE);
    rate.period -= rate.period / DRIFT_PARTS;
    return rate;
}

struct thinning thinning_start_early(struct timer_rate rate)
{
    return (struct thinning){rate.group, .kept = random_below(rate.group), .dropped = rate.cycle};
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
    if (thinning->group != rate.group)
        *thinning = (struct thinning){rate.group, random_below(rate.group * rate.cycle),
                                      random_below(rate.group), random_below(rate.cycle)};
    bool keeps = thinning->position % rate.group == thinning->kept &&
                 thinning->position / rate.group != thinning->dropped;
    if (++thinning->position % rate.group == 0)
        thinning->kept = random_below(rate.group);
    if (thinning->position >= rate.group * rate.cycle) {
        thinning->position = 0;
        thinning->dropped = random_below(rate.cycle);
    }
    return keeps;
}
