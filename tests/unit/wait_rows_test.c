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

static struct thread *add_session(struct profile *profile, const char *state)
{
    pid_t pid = 200 + (pid_t)profile->processes.count;
    struct process *process = profile_add_process(profile, pid, "app");
    AUTO_FREE char *title = text_format("app: port %d %s", pid * 7, state);
    process->title = text_intern(title);
    return profile_add_thread(profile, process, pid, "app");
}

static void an_event_loop_takes_one_line_and_the_odd_title_of_a_row_comes_first(void **state)
{
    PROFILE(profile);
    const struct peer count = {text_intern("it watches 1 pipe")};
    struct wait wait = {text_intern("epoll_wait"), text_intern("fd 4 (eventpoll)"),
                        .peers = profile_peers(profile, &count, 1), WAIT_DESCRIPTOR};
    for (int i = 0; i < 6; i++)
        add_waiting(profile, 10, add_session(profile, i == 4 ? "in transaction" : "idle"), "serve main",
                    wait);
    add_waiting(profile, 10, add_session(profile, "writer"), "flush main", wait);
    SHOWN(text, &report_format, profile, ALL_STATES);
    assert_shows(text, "6 processes +serve +in epoll_wait: it watches 1 pipe\n"
                       " +205 app: port 1435 in transaction\n +5 like app: port 1407 idle\n"
                       " +100 ms +207 port 1449 writer +flush +in epoll_wait: it watches 1 pipe$");
}

static void a_hot_line_of_one_process_among_several_has_its_title(void **state)
{
    PROFILE(profile);
    struct thread *reader = add_session(profile, "SELECT"), *writer = add_session(profile, "COPY");
    const struct trace *shared = made_trace(profile, "hash main", TRACE_COMPLETE);
    add_samples(profile, 30, (struct tally_key){reader, made_trace(profile, "scan main", TRACE_COMPLETE)});
    add_samples(profile, 10, (struct tally_key){reader, shared});
    add_samples(profile, 10, (struct tally_key){writer, shared});
    SHOWN(text, &report_format, profile, ALL_STATES);
    assert_shows(text, "60% +±[0-9]+ +201 port 1407 SELECT +scan$");
    assert_shows(text, "40% +±[0-9]+ +hash$");
}

static void one_snapshot_on_a_terminal_ends_with_the_deepest_wait(void **state)
{
    PROFILE(profile);
    profile->run.single = true;
    add_sleepers(profile, 5, 1, "read_client main");
    add_sleepers(profile, 1, 1, "checkpoint main");
    add_sleepers(profile, 1, 1, "sleep_on_lock lock_row update run query serve main");
    SHOWN(text, &stacks_format, profile, .width = 80);
    assert_shows(text, "^Waits that stand out:\n.* sleep_on_lock .*\n +from lock_row, update");
    assert_null(strstr(strstr(text, "Waits that stand out"), "read_client"));
    SHOWN(piped, &stacks_format, profile, ALL_STATES);
    assert_lacks(piped, "stand out");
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
        cmocka_unit_test(an_event_loop_takes_one_line_and_the_odd_title_of_a_row_comes_first),
        cmocka_unit_test(a_hot_line_of_one_process_among_several_has_its_title),
        cmocka_unit_test(one_snapshot_on_a_terminal_ends_with_the_deepest_wait),
        cmocka_unit_test(every_wait_is_in_one_row_whose_callers_are_its_own),
        cmocka_unit_test(a_stopped_process_is_said_to_be_so_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
