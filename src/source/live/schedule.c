#include "schedule.h"

static void pick_moment(struct schedule *schedule, uint64_t earliest)
{
    uint64_t room = schedule->slot_start + schedule->interval - earliest;
    schedule->due = earliest + (uint64_t)(erand48(schedule->random) * (double)room);
}

struct schedule schedule_start(uint64_t now, uint64_t interval, uint64_t seed)
{
    struct schedule schedule = {interval, now, .random = {seed, seed >> 16, seed >> 32}};
    pick_moment(&schedule, now);
    return schedule;
}

void schedule_advance(struct schedule *schedule, uint64_t began, uint64_t now, struct run_facts *run)
{
    uint64_t lateness = began - schedule->due;
    run->ticks++;
    run->total_lateness += lateness;
    run->longest_lateness = MAX(run->longest_lateness, lateness);

    uint64_t passed = (now - schedule->slot_start) / schedule->interval;
    uint64_t missed = passed > 1 ? passed - 1 : 0;
    run->missed_ticks += missed;
    schedule->slot_start += (1 + missed) * schedule->interval;
    /* A moment that has just passed is taken late: always picking from what is left would favour a slot's
     * end. */
    pick_moment(schedule, missed ? now : schedule->slot_start);
}
