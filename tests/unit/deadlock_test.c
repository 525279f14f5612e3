/* The deadlock finder, called again and again as it is during a run. */
#include "hstack/wait/wait.h"
#include "made_profile.h"

static void wait_for(struct profile *profile, struct thread *thread, struct thread *owner, uint64_t lock,
                     const char *stack)
{
    add_waiting(profile, 1, thread, stack,
                (struct wait){.kind = WAIT_MUTEX, .address = lock, .owner = owner});
}

static bool count_check(void *checks, const struct tally *tally)
{
    (void)tally;
    return ++*(int *)checks > 0;
}

static void a_cycle_is_added_and_confirmed_once(void **state)
{
    (void)state;
    PROFILE(profile);
    struct thread *bystander = made_thread(profile, "bystander"), *left = made_thread(profile, "left"),
                  *right = made_thread(profile, "right");
    int checks = 0;
    wait_for(profile, left, right, 8, "lock left");
    deadlocks_find(profile, count_check, &checks);
    assert_int_equal(profile->deadlocks.count, 0);

    wait_for(profile, right, left, 16, "lock right");
    deadlocks_find(profile, count_check, &checks);
    int first_checks = checks;
    /* The cycle is now entered at another member, and one of its tallies is new. */
    wait_for(profile, bystander, right, 8, "lock bystander");
    wait_for(profile, left, right, 8, "lock left main");
    deadlocks_find(profile, count_check, &checks);
    assert_int_equal(profile->deadlocks.count, 1);
    assert_true(checks > 0 && checks == first_checks);

    wait_for(profile, profile->threads.items[0], profile->threads.items[0], 24, "lock main");
    deadlocks_find(profile, count_check, &checks);
    assert_int_equal(profile->deadlocks.count, 2);
}

static void a_cycle_whose_member_has_run_is_left_for_later(void **state)
{
    (void)state;
    PROFILE(profile);
    wait_for(profile, profile->threads.items[0], profile->threads.items[0], 8, "lock main");
    deadlocks_find(profile, count_check, &(int){-1});
    assert_int_equal(profile->deadlocks.count, 0);
    deadlocks_find(profile, count_check, &(int){0});
    assert_int_equal(profile->deadlocks.count, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cycle_is_added_and_confirmed_once),
        cmocka_unit_test(a_cycle_whose_member_has_run_is_left_for_later),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
