/* Both forms of the ptrace helper. The command line reaches the second only under Yama. */
#include "hstack/arch/arch.h"
#include "hstack/base/clock.h"
#include "hstack/capture/ptrace_helper.h"
#include "hstack/os/proc_files.h"

#include <fcntl.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

enum { MARK = 0x5eed };

static volatile int forever = 1;

enum behaviour { SPINS, SLEEPS, WRITES_FIRST };

static pid_t start(volatile int *mark, enum behaviour behaviour)
{
    int ready[2];
    assert_int_equal(pipe(ready), 0);
    pid_t parent = getpid(), pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_PTRACER, parent);
        *mark = MARK;
        static char block[1 << 20];
        if (behaviour == WRITES_FIRST && write(open("/dev/null", O_WRONLY), block, sizeof block) < 0)
            _exit(1);
        close(ready[1]);
        while (forever)
            if (behaviour == SLEEPS)
                pause();
    }
    close(ready[1]);
    assert_int_equal(read(ready[0], &(char){0}, 1), 0);
    close(ready[0]);
    return pid;
}

static const struct stop_result *stop_now(struct ptrace_helpers *helpers, pid_t pid)
{
    struct stop_candidate candidate = {{pid, pid}};
    return ptrace_helpers_stop(helpers, &(struct stop_request){ANY_CPU, 0, &candidate, 1}, NEVER);
}

static void end(pid_t pid)
{
    int status;
    kill(pid, SIGTERM);
    assert_true(waitpid(pid, &status, 0) == pid && WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
}

static void a_running_thread_is_copied_and_released(void **state)
{
    volatile int *mark = __builtin_alloca(sizeof *mark); /* on the real stack, under AddressSanitizer too */
    pid_t pid = start(mark, SPINS);
    struct ptrace_helpers *helpers = ptrace_helpers_new(*state != NULL);
    for (int round = 0; round < 6; round++) {
        const struct stop_result *result = stop_now(helpers, pid);
        int copied = 0;
        struct task_status status;
        assert_int_equal(result->status, STOP_COPIED);
        assert_true(snapshot_read(&result->snapshot, (uintptr_t)mark, &copied, sizeof copied) &&
                    copied == MARK);
        assert_true(procfs_status(result->task, &status) && status.tracer == 0);
    }
    end(pid);
    assert_int_equal(stop_now(helpers, pid)->status, STOP_GONE);
    ptrace_helpers_free(helpers);
}

static pid_t start_sleeper(void)
{
    pid_t pid = start(&(int){0}, SLEEPS);
    struct task_stat stat;
    while (procfs_stat((struct task_id){pid, pid}, &stat) && stat.state != 'S')
        usleep(1000);
    return pid;
}

static void a_sleeping_thread_is_left_alone(void **state)
{
    (void)state;
    pid_t pid = start_sleeper();
    struct ptrace_helpers *helpers = ptrace_helpers_new(false);
    assert_int_equal(stop_now(helpers, pid)->status, STOP_NOT_RUNNING);
    ptrace_helpers_free(helpers);
    end(pid);
}

static enum stop_status stop_on_premise(struct ptrace_helpers *helpers, pid_t pid,
                                        struct stop_premise premise)
{
    struct stop_candidate candidate = {{pid, pid}, .premise = premise};
    return ptrace_helpers_stop(helpers, &(struct stop_request){ANY_CPU, 0, &candidate, 1}, NEVER)->status;
}

static void a_late_stop_of_a_starting_program_is_given_up(void **state)
{
    (void)state;
    pid_t pid = start(&(int){0}, SPINS);
    struct ptrace_helpers *helpers = ptrace_helpers_new(false);
    struct stop_risk risk = {.is_starting = true};
    assert_int_equal(stop_on_premise(helpers, pid, stop_risk_premise(&risk, 100, clock_now())),
                     STOP_NOT_RUNNING);
    assert_int_equal(stop_on_premise(helpers, pid, stop_risk_premise(&risk, 100, NEVER)), STOP_COPIED);
    risk.is_starting = false;
    assert_int_equal(stop_on_premise(helpers, pid, stop_risk_premise(&risk, 100, clock_now())), STOP_COPIED);
    ptrace_helpers_free(helpers);
    end(pid);
}

static void a_long_write_since_the_verdict_prevents_a_stop(void **state)
{
    (void)state;
    if (access("/proc/self/io", R_OK)) {
        print_message("this kernel does not count I/O\n");
        skip();
    }
    pid_t pid = start(&(int){0}, WRITES_FIRST);
    struct ptrace_helpers *helpers = ptrace_helpers_new(false);
    struct stop_premise premise = {.is_set = true, .expires_at = NEVER, .most_sleeps = UINT64_MAX};
    assert_int_equal(stop_on_premise(helpers, pid, premise), STOP_COPIED);
    premise.descriptors.stream = true;
    assert_int_equal(stop_on_premise(helpers, pid, premise), STOP_NOT_RUNNING);
    struct proc_files proc = proc_files_at((struct task_id){pid, pid});
    assert_true(proc_files_io(&proc, &premise.io));
    assert_int_equal(stop_on_premise(helpers, pid, premise), STOP_COPIED);
    ptrace_helpers_free(helpers);
    end(pid);
}

/* The kernel counts each stop as a sleep. */
static void sleeps_since_the_poll_prevent_a_stop(void **state)
{
    (void)state;
    pid_t pid = start(&(int){0}, SPINS);
    struct ptrace_helpers *helpers = ptrace_helpers_new(false);
    assert_int_equal(stop_now(helpers, pid)->status, STOP_COPIED);
    struct proc_files proc = proc_files_at((struct task_id){pid, pid});
    struct stop_risk risk = {.safety = SAFETY_CERTAIN};
    struct stop_premise premise = stop_risk_premise(&risk, proc_files_sleeps(&proc), NEVER);
    assert_int_equal(stop_on_premise(helpers, pid, premise), STOP_COPIED);
    for (int stop = 0; stop < STOPS_UNDER_WAY; stop++)
        assert_int_equal(stop_now(helpers, pid)->status, STOP_COPIED);
    assert_int_equal(stop_on_premise(helpers, pid, premise), STOP_NOT_RUNNING);

    /* Its usual sleeps cost a thread no stop. */
    stop_risk_note_switch(&risk, clock_now());
    assert_int_equal(stop_on_premise(helpers, pid, stop_risk_premise(&risk, 0, NEVER)), STOP_COPIED);
    ptrace_helpers_free(helpers);
    end(pid);
}

static const struct stop_result *await_result(struct ptrace_helpers *helpers)
{
    const struct stop_result *result;
    while (!(result = ptrace_helpers_receive(helpers)))
        usleep(2000);
    return result;
}

static void check_withdrawal(struct ptrace_helpers *helpers, struct stop_request request, pid_t tid)
{
    for (int in_time = 0; in_time < 10;) {
        request.moment = clock_now() + 10 * MILLISECOND;
        assert_true(ptrace_helpers_send(helpers, &request));
        ptrace_helpers_withdraw(helpers, tid);
        bool is_in_time = clock_now() < request.moment;
        assert_true(await_result(helpers)->status == STOP_NOT_RUNNING || !is_in_time);
        in_time += is_in_time;
    }
}

static void a_visit_stops_only_the_thread_that_was_on_the_cpu(void **state)
{
    enum { WANTED = 20 };
    struct proc_files own = proc_files_at((struct task_id){getpid(), getpid()});
    if (!proc_files_last_ran(&own)) {
        print_message("this kernel does not show se.exec_start\n");
        skip();
    }
    int cpu = sched_getcpu();
    pid_t sleeper = start_sleeper(), spinner = start(&(int){0}, SPINS);
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET((size_t)cpu, &set);
    assert_int_equal(sched_setaffinity(spinner, sizeof set, &set), 0);

    struct ptrace_helpers *helpers = ptrace_helpers_new(*state != NULL);
    struct stop_candidate candidates[] = {{{sleeper, sleeper}, .may_be_late = true},
                                          {{spinner, spinner}, .may_be_late = true}};
    check_withdrawal(helpers, (struct stop_request){cpu, 0, candidates, 2}, spinner);
    int copied = 0;
    for (uint64_t deadline = clock_now() + 30 * SECOND; copied < WANTED && clock_now() < deadline;) {
        assert_true(ptrace_helpers_send(
            helpers, &(struct stop_request){cpu, clock_now() + MILLISECOND, candidates, 2}));
        const struct stop_result *result = await_result(helpers);
        assert_true(result->status == STOP_NOT_RUNNING || result->task.tid == spinner);
        copied += result->status == STOP_COPIED;
    }
    assert_int_equal(copied, WANTED);
    ptrace_helpers_free(helpers);
    end(sleeper);
    end(spinner);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_running_thread_is_copied_and_released),
        {"so it is from a thread", a_running_thread_is_copied_and_released, NULL, NULL, "as a thread"},
        cmocka_unit_test(a_visit_stops_only_the_thread_that_was_on_the_cpu),
        {"so it does from a thread", a_visit_stops_only_the_thread_that_was_on_the_cpu, NULL, NULL,
         "as a thread"},
        cmocka_unit_test(a_sleeping_thread_is_left_alone),
        cmocka_unit_test(a_late_stop_of_a_starting_program_is_given_up),
        cmocka_unit_test(a_long_write_since_the_verdict_prevents_a_stop),
        cmocka_unit_test(sleeps_since_the_poll_prevent_a_stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
