/* Tests how the report splits and orders its rows of waits. */
#include "made_profile.h"

#include "hstack/analysis/waits.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static void add_sleepers(struct profile *profile, int threads, unsigned snapshots, const char *stack)
{
    profile->run.duration = SECOND;
    while (threads--)
        add_waiting(profile, snapshots, made_thread(profile, "t"), stack, (struct wait){.call = "poll"});
}

static void a_row_splits_where_the_callers_part_and_the_unusual_comes_first(void **state)
{
    PROFILE(profile);
    add_sleepers(profile, 30, 100, "libc.so.6!poll wait_set read_client serve main");
    add_sleepers(profile, 1, 100, "libc.so.6!poll wait_set wait_latch checkpoint main");
    add_sleepers(
        profile, 3, 100,
        "libc.so.6!poll wait_set wait_latch sleep_on_lock 0x40 lock_row update run query serve main");
    SHOWN(text, &report_format, profile, ALL_STATES);
    assert_shows(text, "^Waiting.*\n"
                       " +3.0 s +3 threads +sleep_on_lock +in poll\n +from lock_row, update, run, query\n"
                       " +1.0 s +131 \"t\" +checkpoint +in poll\n"
                       " +30 s +30 threads +read_client +in poll$");
    SHOWN(json, &json_format, profile, ALL_STATES);
    assert_shows(json, "\"label\":\"sleep_on_lock\",\"telling\":true");
}

static void rows_that_part_far_from_the_wait_name_that_caller(void **state)
{
    PROFILE(profile);
    add_sleepers(profile, 2, 100, "wait a b c d copy main");
    add_sleepers(profile, 2, 90, "wait a b c d command main");
    SHOWN(text, &report_format, profile, ALL_STATES);
    assert_shows(text,
                 "2.0 s +2 threads +wait .*\n +from copy\n +1.8 s +2 threads +wait .*\n +from command$");
}

static void rare_callers_share_a_row(void **state)
{
    PROFILE(profile);
    add_sleepers(profile, 1, 60, "wait often main");
    for (int i = 0; i < 20; i++) {
        AUTO_FREE char *stack = text_format("wait rare%d main", i);
        add_sleepers(profile, 1, 2, stack);
    }
    SHOWN(text, &report_format, profile, ALL_STATES);
    assert_shows(text, "600 ms .* often ");
    assert_shows(text, "400 ms +20 threads +wait .*\n +from several other callers$");
}

static void assert_has_callers(const struct trace *trace, const struct wait_row *row)
{
    assert_in_range(row->callers.count, 0, trace->depth - 1);
    for (size_t i = 0; i < row->callers.count; i++)
        assert_ptr_equal(row->callers.items[i].call.site, trace->frames[i + 1].site);
}

static void every_wait_is_in_one_row_whose_callers_are_its_own(void **state)
{
    unsigned short seed[3] = {1, 4, 9};
    for (int round = 0; round < 50; round++) {
        PROFILE(profile);
        for (int thread = 0; thread < 30; thread++) {
            char stack[200] = "wait", *end = stack + strlen(stack);
            for (long level = 0, depth = nrand48(seed) % 14; level < depth; level++)
                end += sprintf(end, " f%ld_%d", level, nrand48(seed) % 5 == 0);
            add_sleepers(profile, 1, 1 + nrand48(seed) % 6, stack);
        }
        CLEANUP(wait_rows_free) struct wait_rows waits = wait_rows_rank(profile);
        size_t threads = 0;
        VECTOR_FOR_EACH (row, &waits.rows) {
            threads += row->threads.count;
            VECTOR_FOR_EACH (thread, &row->threads)
                assert_has_callers((*thread)->latest->key.trace, row);
        }
        assert_int_equal(threads, 30);
        assert_int_equal(waits.total.weight, profile_amount(profile, OFF_CPU).weight);
    }
}

static void a_stopped_process_is_said_to_be_so_once(void **state)
{
    PROFILE(profile);
    add_waiting(profile, 5, made_thread(profile, "a"), "left@m.c:1", (struct wait){.kind = WAIT_STOPPED});
    add_waiting(profile, 5, made_thread(profile, "b"), "right@m.c:2", (struct wait){.kind = WAIT_STOPPED});
    SHOWN(text, &report_format, profile, ALL_STATES);
    assert_shows(text, "^The process is stopped: kill -CONT 100 ");
    assert_shows(text, "left +m.c:1\n.* right +m.c:2$");

    add_running(profile, 1, "main@m.c:3");
    SHOWN(for_a_while, &report_format, profile, ALL_STATES);
    assert_lacks(for_a_while, "kill -CONT");
    assert_shows(for_a_while, "left +m.c:1 .*stopped");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_row_splits_where_the_callers_part_and_the_unusual_comes_first),
        cmocka_unit_test(rows_that_part_far_from_the_wait_name_that_caller),
        cmocka_unit_test(rare_callers_share_a_row),
        cmocka_unit_test(every_wait_is_in_one_row_whose_callers_are_its_own),
        cmocka_unit_test(a_stopped_process_is_said_to_be_so_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
