/* Tests the rates, ratios and verdicts that are derived from a thread's usage. */
#include "hstack/analysis/figures.h"
#include "hstack/analysis/spread.h"
#include "hstack/analysis/window.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/view/thread_table.h"

#include <math.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define MS MILLISECOND

enum { CYCLES, INSTRUCTIONS, CACHE_MISSES, EVENTS };

static int open_profile(void **state)
{
    struct profile *profile = *state = profile_new();
    const char *names[EVENTS] = {"cycles", "instructions", "cache-misses"};
    for (size_t i = 0; i < EVENTS; i++)
        VECTOR_PUSH(&profile->events, (struct event){.name = names[i], .named = true});
    profile->total = (struct usage){.known = true, .wall_ns = SECOND};
    profile_add_process(profile, 100, "server");
    return 0;
}

static int close_profile(void **state)
{
    profile_free(*state);
    return 0;
}

static struct thread *add_thread(struct profile *profile, const char *name, struct usage usage)
{
    struct thread *thread =
        profile_add_thread(profile, profile->processes.items[0], 100 + (pid_t)profile->threads.count, name);
    thread->usage = usage;
    thread->usage.known = thread->usage.queued_known = true;
    thread->usage.wall_ns = usage.wall_ns ? usage.wall_ns : SECOND;
    thread->counts = xcalloc(EVENTS, sizeof *thread->counts);
    return thread;
}

static struct event_count exactly(uint64_t value)
{
    return (struct event_count){.known = true, .value = value, .coverage = 1};
}

static void a_verdict_needs_figures_that_support_it(void **state)
{
    static const struct {
        struct usage usage;
        uint64_t instructions, misses; /* in 1000 cycles */
        const char *verdict;
    } cases[] = {
        {{.cpu_ns = 990 * MS, .user_ns = 990 * MS}, 2000, 1, "none"},
        {{.cpu_ns = 990 * MS, .user_ns = 990 * MS}, 300, 20, "stalled on memory"},
        {{.cpu_ns = 990 * MS, .user_ns = 990 * MS}, 300, 0, "none"},
        {{.cpu_ns = 900 * MS, .system_ns = 800 * MS}, 0, 0, "mostly in the kernel"},
        {{.cpu_ns = 20 * MS, .system_ns = 20 * MS}, 0, 0, "none"},
        {{.cpu_ns = 900 * MS, .system_ns = 800 * MS, .minor_faults = 400000}, 0, 0, "faulting"},
        {{.cpu_ns = 900 * MS, .minor_faults = 6000}, 0, 0, "none"},
        {{.cpu_ns = 50 * MS, .major_faults = 900}, 0, 0, "faulting from disk"},
        {{.cpu_ns = 300 * MS, .queued_ns = 700 * MS}, 0, 0, "starved of CPU"},
        {{.cpu_ns = 300 * MS, .queued_ns = 700 * MS, .throttled_ns = 700 * MS},
         0,
         0,
         "throttled by its cgroup"},
        {{.throttled_ns = 700 * MS}, 0, 0, "none"},
        {{.cpu_ns = 300 * MS, .system_ns = 300 * MS, .queued_ns = 700 * MS},
         0,
         0,
         "mostly in the kernel, starved of CPU"},
        {{.wall_ns = 50 * MS, .cpu_ns = 20 * MS, .queued_ns = 30 * MS}, 0, 0, "none"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct thread *thread = add_thread(*state, "worker", cases[i].usage);
        if (cases[i].instructions) {
            thread->counts[CYCLES] = exactly(1000);
            thread->counts[INSTRUCTIONS] = exactly(cases[i].instructions);
            thread->counts[CACHE_MISSES] = exactly(cases[i].misses);
        }
        const char *verdict = thread_verdict(*state, thread);
        assert_string_equal(verdict ? verdict : "none", cases[i].verdict);
    }
}

static void a_ratio_never_mixes_user_and_whole_counts(void **state)
{
    struct profile *profile = *state;
    struct thread *thread = add_thread(profile, "worker", (struct usage){.cpu_ns = SECOND});
    thread->counts[CYCLES] = exactly(1000);
    thread->counts[INSTRUCTIONS] = exactly(500);
    assert_float_equal(thread_figures(profile, thread).ipc, 0.5, 1e-6);
    profile->events.items[INSTRUCTIONS].user_only = true;
    assert_true(isnan(thread_figures(profile, thread).ipc));
}

static void a_short_life_counts_as_a_share_of_the_run(void **state)
{
    struct thread *thread =
        add_thread(*state, "brief", (struct usage){.wall_ns = 100 * MS, .cpu_ns = 100 * MS});
    assert_float_equal(thread_figures(*state, thread).cpu_percent, 10, 1e-6);
}

static char *table_text(const struct profile *profile, bool full)
{
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    thread_table_write(out, profile, &(struct view_options){.threads = full});
    fclose(out);
    return text;
}

static void many_light_threads_are_not_called_idle(void **state)
{
    struct profile *profile = *state;
    VECTOR_FOR_EACH (event, &profile->events)
        *event = (struct event){.name = event->name, .unavailable = "no PMU"};
    add_thread(profile, "idle", (struct usage){0});
    add_thread(profile, "light", (struct usage){.cpu_ns = 2 * MS});
    AUTO_FREE char *quiet = table_text(profile, false);
    assert_string_equal(quiet, "  2 threads are idle\n");

    for (int i = 1; i < 200; i++)
        add_thread(profile, "light", (struct usage){.cpu_ns = 2 * MS});
    add_thread(profile, "busy", (struct usage){.cpu_ns = 500 * MS});
    AUTO_FREE char *text = table_text(profile, false);
    assert_non_null(
        strstr(text, "\n  200 more use 40% together; --threads lists all\n  1 more thread is idle\n"));
    assert_null(strstr(text, "no PMU"));
    AUTO_FREE char *full = table_text(profile, true);
    assert_non_null(strstr(full, "no PMU"));
}

static void the_table_marks_what_is_not_exact(void **state)
{
    struct profile *profile = *state;
    add_thread(profile, "idle", (struct usage){0});
    struct thread *busy =
        add_thread(profile, "bu\033sy", (struct usage){.cpu_ns = 500 * MS, .user_ns = 500 * MS});
    busy->counts[CYCLES] = (struct event_count){.known = true, .value = 1000, .coverage = 0.5};
    busy->counts[INSTRUCTIONS] =
        (struct event_count){.known = true, .partial = true, .value = 7, .coverage = 1};
    profile->events.items[CACHE_MISSES].unavailable = "no such counter.";
    profile->total.cpu_ns = profile->total.user_ns = 700 * MS;

    AUTO_FREE char *text = table_text(profile, false);
    assert_string_equal(
        text, "  TID  THREAD    CPU%  USR  SYS  FAULTS/s  SWITCHES/s  cycles  instructions  cache-misses\n"
              "  101  bu\\x1bsy  50.0   50    0         0           0   ~1000            7+           n/a\n"
              "       total     70.0   70    0         0           0     n/a           n/a           n/a\n"
              "  1 more thread is idle\n"
              "  The total has 20.0% CPU from threads that ended before they were read.\n"
              "  ~ is an estimate: events took turns on the CPU's counters.\n"
              "  + means at least: some work was done where no counter saw it.\n"
              "  cache-misses n/a: no such counter.\n");
}

static void a_window_holds_only_what_is_new(void **state)
{
    struct profile *profile = *state;
    struct thread *brief = add_thread(profile, "brief", (struct usage){.cpu_ns = 5});
    struct thread *lasting = add_thread(profile, "lasting", (struct usage){.cpu_ns = 30});
    struct tally_key key = {lasting, profile_trace(profile, NULL, 0, TRACE_COMPLETE)};
    lasting->counts[CYCLES] = exactly(100);
    profile_add_sample(profile, key, 0, 10);
    profile_end_thread(profile, brief);
    struct window *window = window_new(profile);
    assert_int_equal(window_advance(window)->threads.count, 2);

    lasting->usage.cpu_ns = 42;
    lasting->counts[CYCLES].value = 170;
    profile_add_sample(profile, key, 1, 4);
    const struct profile *part = window_advance(window);
    assert_int_equal(part->threads.count, 1);
    assert_int_equal(part->threads.items[0]->id, 0);
    assert_int_equal(part->threads.items[0]->usage.cpu_ns, 12);
    assert_int_equal(part->threads.items[0]->counts[CYCLES].value, 70);
    assert_int_equal(part->tallies.items[0]->weight, 4);
    assert_ptr_equal(part->tallies.items[0]->key.thread, part->threads.items[0]);
    assert_int_equal(window_advance(window)->tallies.count, 0);
    window_free(window);
}

static void spread_stays_exact_for_large_close_counts(void **state)
{
    (void)state;
    struct spread spread = {0};
    spread_add(&spread, 1e12 + 2);
    assert_true(isnan(spread_deviation(&spread)));
    spread_add(&spread, NAN);
    spread_add(&spread, 1e12 + 6);
    spread_add(&spread, 1e12 + 4);
    assert_float_equal((spread.mean - 1e12), 4, 1e-3);
    assert_float_equal(spread_deviation(&spread), 2, 1e-3);
    assert_float_equal(spread_error(&spread), (2 / sqrt(3)), 1e-3);
    assert_float_equal((spread.most - spread.least), 4, 1e-3);
}

#define WITH_PROFILE(test) cmocka_unit_test_setup_teardown(test, open_profile, close_profile)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_PROFILE(a_verdict_needs_figures_that_support_it),
        WITH_PROFILE(a_ratio_never_mixes_user_and_whole_counts),
        WITH_PROFILE(a_short_life_counts_as_a_share_of_the_run),
        WITH_PROFILE(the_table_marks_what_is_not_exact),
        WITH_PROFILE(many_light_threads_are_not_called_idle),
        WITH_PROFILE(a_window_holds_only_what_is_new),
        cmocka_unit_test(spread_stays_exact_for_large_close_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
