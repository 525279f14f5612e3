/* How the views show unsampled time, ended tasks, and samples that fill a gap. */
#include "made_profile.h"

#include "hstack/analysis/amount.h"

#include <math.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

static void add_frameless(struct profile *profile, unsigned count, struct thread *thread,
                          enum thread_state state, enum trace_end end)
{
    add_samples(profile, count, (struct tally_key){thread, made_trace(profile, "", end), NULL, state});
}

/* On CPU: 50 in work, 30 in the kernel unseen, and 20 in ended tasks. */
static void fill(struct profile *profile)
{
    struct thread *main_thread = profile->threads.items[0];
    struct thread *ended =
        profile_add_thread(profile, main_thread->process, ENDED_TASKS_TID, ENDED_TASKS_NAME);
    profile->keeps_samples = true;
    profile->run = (struct run_facts){.interval = 10 * MILLISECOND, .ticks = 100, .duration = SECOND};
    main_thread->usage = (struct usage){true, .wall_ns = SECOND, .cpu_ns = 800 * MILLISECOND};
    profile->total = (struct usage){true, .wall_ns = SECOND, .cpu_ns = SECOND};
    add_running(profile, 50, "work@w.c:3 main@m.c:5");
    add_frameless(profile, 30, main_thread, STATE_RUNNING, TRACE_UNSAMPLED_KERNEL);
    add_frameless(profile, 20, ended, STATE_RUNNING, TRACE_UNSAMPLED_BRIEF);
}

static void the_report_has_one_row_with_each_cause(void **state)
{
    PROFILE(profile);
    fill(profile);
    SHOWN(text, &report_format, profile, ALL_STATES);
    assert_shows(text, "50% .* work +w.c:3");
    assert_shows(text, "50% .* \\[unsampled\\]\n +60% of it: .*kernel.*sudo\n +40% of it: .*short-lived");
    assert_lacks(text, "incomplete");
    SHOWN(tree, &report_format, profile, .tree = true);
    assert_shows(tree, "50.0% +50.0% +\\[unsampled\\]");
    assert_shows(tree, "^30% of the time on CPU is \\[unsampled\\]: .*sudo");
}

static void a_small_unsampled_share_keeps_its_row(void **state)
{
    PROFILE(profile);
    for (int i = 1; i <= 20; i++) {
        AUTO_FREE char *stack = text_format("work@w.c:%d", i);
        add_running(profile, 10, stack);
    }
    add_frameless(profile, 1, profile->threads.items[0], STATE_RUNNING, TRACE_UNSAMPLED);
    SHOWN(text, &report_format, profile, ALL_STATES);
    assert_shows(text, "\\[unsampled\\]\n.*no timer sample.*\n +25% in 5 more lines");
}

static void every_format_has_the_frame(void **state)
{
    PROFILE(profile);
    fill(profile);
    SHOWN(folded, &folded_format, profile, ON_CPU);
    assert_string_equal(folded, "[unsampled] 50\nmain;work 50\n");
    SHOWN(svg, &svg_format, profile, ON_CPU);
    assert_shows(svg, "\\[unsampled\\]: 50.0%");
    SHOWN(speedscope, &speedscope_format, profile, ON_CPU);
    assert_shows(speedscope, "\"name\":\"\\[unsampled\\]\"");
    SHOWN(script, &perf_script_format, profile, ON_CPU);
    assert_shows(script, "cpu-clock:\n\t +0 \\[unsampled\\] ");
    SHOWN(stacks, &stacks_format, profile, ON_CPU);
    assert_shows(stacks, "^#0  0x0+ in \\[unsampled\\] \\(\\)\n    \\(unsampled: .*sudo\\)");
    SHOWN(json, &json_format, profile, ON_CPU);
    assert_shows(json, "\"frames\":\\[\\{\"address\":null,\"function\":null,\"label\":\"\\[unsampled\\]\"");
    assert_shows(json, "^\"unsampled\":\\{\"count\":50,[^{]*\"share\":50");
    assert_shows(json, "^\"incomplete\":\\{\"count\":0,");
}

static void ended_tasks_are_no_thread(void **state)
{
    PROFILE(profile);
    fill(profile);
    SHOWN(text, &report_format, profile, .threads = true);
    assert_shows(text, ", 1 thread$");
    assert_shows(text, "20.0% CPU from threads that ended");
    assert_lacks(text, " 0 +\\[short-lived\\]");
    SHOWN(sorted, &report_format, profile, .sort = {SORT_THREAD}, .sort_count = 1);
    assert_shows(sorted, "20.0% +\\[short-lived\\]");
    SHOWN(grouped, stacks_format.grouped, profile, .group = true);
    assert_shows(grouped, "^Thread \\[short-lived\\] .*process 100");
    assert_shows(grouped, "\\(20 snapshots of short-lived tasks\\)");
    SHOWN(json, &json_format, profile, ALL_STATES);
    assert_shows(json, "\"name\":\"app\",\"threads\":1");
    assert_lacks(json, "\"tid\":0");
}

static void threads_that_ended_before_their_usage_was_read_are_neither_busy_nor_idle(void **state)
{
    PROFILE(profile);
    fill(profile);
    for (pid_t tid = 201; tid <= 203; tid++) {
        struct thread *thread = profile_add_thread(profile, profile->processes.items[0], tid, "job");
        add_frameless(profile, tid - 201, thread, STATE_RUNNING, TRACE_UNSAMPLED);
        profile_end_thread(profile, thread);
    }
    SHOWN(text, &report_format, profile, ON_CPU);
    assert_shows(text, "^  3 more threads ended$");
    assert_lacks(text, " job |(is|are) (idle|busy)");
    SHOWN(table, &report_format, profile, .threads = true);
    assert_shows(table, "203 +job +X +n/a");
}

static void frameless_waits_say_what_is_known(void **state)
{
    PROFILE(profile);
    add_frameless(profile, 20, profile->threads.items[0], STATE_RUNNABLE, TRACE_UNSAMPLED);
    add_frameless(profile, 10, profile->threads.items[0], STATE_WAITING, TRACE_BRIEF_SLEEP);
    SHOWN(text, &report_format, profile, ALL_STATES);
    assert_shows(text, "200 ms +100 \"app\" +for a CPU");
    assert_shows(text, "100 ms +100 \"app\" +\\[incomplete\\] +in sleeps too brief to read");
}

static void a_sample_that_fills_a_gap_counts_for_each_slot_but_adds_little_certainty(void **state)
{
    PROFILE(profile);
    profile->keeps_samples = true;
    profile->run = (struct run_facts){
        .interval = 10 * MILLISECOND, .ticks = 200, .missed_ticks = 100, .total_lateness = 100 * MILLISECOND};
    add_running(profile, 100, "often");
    struct tally_key key = {profile->threads.items[0], made_trace(profile, "once", TRACE_COMPLETE)};
    profile_add_sample(profile, key, SECOND, SECOND);
    SHOWN(folded, &folded_format, profile, ALL_STATES);
    assert_string_equal(folded, "often 100\nonce 100\n");
    SHOWN(stacks, &stacks_format, profile, ALL_STATES);
    assert_shows(stacks, "once.*\n    \\(100 snapshots of ");

    /* 200² / (100 + 100²) is 4 samples' worth. */
    SHOWN(text, &report_format, profile, ALL_STATES);
    assert_shows(text, "50% +±35 +once");
    assert_shows(text, "1.0 ms late on average.* 100 missed \\(filled in\\)");
}

static void margins_cover_the_truth_where_weights_differ(void **state)
{
    unsigned short seed[3] = {7, 8, 9};
    int covered = 0;
    for (int run = 0; run < 1000; run++) {
        struct amount part = {0}, whole = {0};
        for (int n = 0; n < 400; n++) {
            uint64_t weight = erand48(seed) < 0.05 ? 50 : 1;
            struct amount sample = {1, weight, (double)(weight * weight)};
            amount_add(&whole, sample);
            if (erand48(seed) < 0.3)
                amount_add(&part, sample);
        }
        covered += fabs(amount_share(part, whole) - 30) <= amount_margin(part, whole);
    }
    assert_in_range(covered, 930, 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_report_has_one_row_with_each_cause),
        cmocka_unit_test(a_small_unsampled_share_keeps_its_row),
        cmocka_unit_test(every_format_has_the_frame),
        cmocka_unit_test(ended_tasks_are_no_thread),
        cmocka_unit_test(threads_that_ended_before_their_usage_was_read_are_neither_busy_nor_idle),
        cmocka_unit_test(frameless_waits_say_what_is_known),
        cmocka_unit_test(a_sample_that_fills_a_gap_counts_for_each_slot_but_adds_little_certainty),
        cmocka_unit_test(margins_cover_the_truth_where_weights_differ),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
