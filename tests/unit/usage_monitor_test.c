/* The usage monitor, on a profile that lists this very process. */
#include "hstack/base/clock.h"
#include "hstack/counters/usage_monitor.h"

#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Above the kernel's PID_MAX_LIMIT. */
enum { NO_SUCH_PID = 5000000 };

struct fixture {
    struct profile *profile;
    struct process *process;
    struct usage_monitor *monitor;
};

static int set_up(void **state)
{
    static const struct selection selection = {0};
    struct fixture *fixture = *state = NEW(struct fixture, .profile = profile_new());
    assert_null(usage_monitor_open(fixture->profile, &selection, "faults", COUNTERS_NONE, &fixture->monitor));
    fixture->process = profile_add_process(fixture->profile, getpid(), "test");
    assert_true(profile_add_thread(fixture->profile, fixture->process, getpid(), "test")->usage.known);
    assert_null(profile_end_tick(fixture->profile));
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    usage_monitor_close(fixture->monitor);
    profile_free(fixture->profile);
    free(fixture);
    return 0;
}

static void add_cpu_time(struct profile *profile, struct thread *thread, uint64_t time)
{
    const struct trace *trace = profile_trace(profile, NULL, 0, TRACE_UNSAMPLED);
    profile_add_sample(profile, (struct tally_key){thread, trace, .state = STATE_RUNNING}, 0, time);
}

static void the_thread_for_ended_tasks_has_no_figures_and_leaves_no_gap(void **state)
{
    struct fixture *fixture = *state;
    struct thread *ended =
        profile_add_thread(fixture->profile, fixture->process, ENDED_TASKS_TID, ENDED_TASKS_NAME);
    add_cpu_time(fixture->profile, ended, MILLISECOND);
    assert_null(profile_end_tick(fixture->profile));
    usage_monitor_read(fixture->monitor);
    profile_end_thread(fixture->profile, ended);

    assert_false(ended->usage.known);
    assert_null(ended->counts);
    assert_int_equal(ended->state_letter, 0);
    const struct event *faults = &fixture->profile->events.items[0];
    assert_true(faults->total.known && !faults->total.partial);
}

/* Both have a tid that procfs knows, so a read would give them figures. */
static void a_thread_that_ends_within_its_tick_is_never_read(void **state)
{
    struct fixture *fixture = *state;
    struct thread *brief = profile_add_thread(fixture->profile, fixture->process, getpid(), "brief");
    struct thread *lasting = profile_add_thread(fixture->profile, fixture->process, getpid(), "lasting");
    profile_end_thread(fixture->profile, brief);
    assert_null(profile_end_tick(fixture->profile));
    usage_monitor_read(fixture->monitor);
    assert_false(brief->usage.known);
    assert_true(lasting->usage.known);
}

static void the_total_has_the_sampled_time_of_processes_that_were_never_read(void **state)
{
    struct fixture *fixture = *state;
    for (pid_t pid = NO_SUCH_PID; pid < NO_SUCH_PID + 1000; pid++) {
        struct process *child = profile_add_process(fixture->profile, pid, "child");
        struct thread *thread = profile_add_thread(fixture->profile, child, pid, "child");
        add_cpu_time(fixture->profile, thread, SECOND);
        profile_end_thread(fixture->profile, thread);
    }
    usage_monitor_read(fixture->monitor);
    assert_in_range(fixture->profile->total.cpu_ns, 1000 * SECOND, 1001 * SECOND);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(the_thread_for_ended_tasks_has_no_figures_and_leaves_no_gap),
        TEST(a_thread_that_ends_within_its_tick_is_never_read),
        TEST(the_total_has_the_sampled_time_of_processes_that_were_never_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
