/* Picks the moment of each tick. */
#include "schedule.h"

static uint64_t start_of(const struct schedule *schedule, uint64_t slot)
{
    return schedule->start + slot * schedule->interval;
}

static void pick_moment(struct schedule *schedule, uint64_t earliest)
{
    uint64_t room = start_of(schedule, schedule->slot + 1) - earliest;
    schedule->due = earliest + (uint64_t)(drand48() * (double)room);
}

struct schedule schedule_start(uint64_t now, uint64_t interval)
{
    struct schedule schedule = {now, interval};
    pick_moment(&schedule, now);
    return schedule;
}

uint64_t schedule_slot_at(const struct schedule *schedule, uint64_t time)
{
    return (time - MIN(time, schedule->start)) / schedule->interval;
}

void schedule_advance(struct schedule *schedule, uint64_t began, uint64_t now, struct run_facts *run)
{
    uint64_t lateness = began - schedule->due;
    run->total_lateness += lateness;
    run->longest_lateness = MAX(run->longest_lateness, lateness);

    uint64_t current = schedule_slot_at(schedule, now);
    uint64_t missed = current > schedule->slot + 1 ? current - schedule->slot - 1 : 0;
    run->missed_ticks += missed;
    schedule->slot += 1 + missed;
    /* A moment that has just passed is taken late: always picking from what is left would favour a slot's
     * end. */
    pick_moment(schedule, missed ? now : start_of(schedule, schedule->slot));
}
