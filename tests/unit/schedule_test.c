/* The moments of the ticks. */
#include "../../src/source/live/schedule.h"

#include <setjmp.h>

#include <cmocka.h>

enum { INTERVAL = 1000, TICKS = 10000, PARTS = 10 };

static void each_slot_gets_one_tick_at_any_of_its_moments(void **state)
{
    (void)state;
    struct run_facts run = {0};
    struct schedule schedule = schedule_start(0, INTERVAL);
    unsigned in_part[PARTS] = {0};
    for (uint64_t slot = 0; slot < TICKS; slot++) {
        assert_int_equal(schedule.due / INTERVAL, slot);
        in_part[schedule.due % INTERVAL * PARTS / INTERVAL]++;
        schedule_advance(&schedule, schedule.due, schedule.due + INTERVAL / 5, &run);
    }
    for (int part = 0; part < PARTS; part++)
        assert_in_range(in_part[part], TICKS / PARTS * 9 / 10, TICKS / PARTS * 11 / 10);
    assert_true(schedule.slot == TICKS && run.missed_ticks == 0 && run.longest_lateness == 0);
}

static void slots_that_have_passed_get_no_tick(void **state)
{
    (void)state;
    struct run_facts run = {0};
    struct schedule schedule = schedule_start(0, INTERVAL);
    uint64_t due = schedule.due, now = 50 * INTERVAL + 300;
    schedule_advance(&schedule, now, now, &run);
    assert_true(schedule.slot == 50 && run.missed_ticks == 49 && run.longest_lateness == now - due);
    assert_in_range(schedule.due, now, 51 * INTERVAL - 1);
}

int main(void)
{
    srand48(1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_slot_gets_one_tick_at_any_of_its_moments),
        cmocka_unit_test(slots_that_have_passed_get_no_tick),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
