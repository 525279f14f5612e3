/* Stops a real thread inside each kind of system call. The table's answers must match what the kernel then
 * does: each call is stopped once with the repair and once without it. */
#include "hstack/arch/arch.h"
#include "hstack/base/memory.h"
#include "hstack/capture/call_effects.h"
#include "interrupted_calls.h"

#include <elf.h>
#include <setjmp.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <cmocka.h>

static const struct call_case {
    const char *name;
    bool (*call)(void); /* true if it gets what an undisturbed program gets */
    void (*release)(void);
    enum stop_effect effect;
    enum call_repair repair;
    bool fails_unrepaired;
} cases[] = {
#define CASE(call, ...) \
    { \
#call, call, __VA_ARGS__ \
    }
    CASE(read_pipe, fill_pipe, STOP_UNSEEN, REPAIR_NONE),
    CASE(write_pipe_atomically, drain_pipe, STOP_UNSEEN, REPAIR_NONE),
    CASE(read_eventfd, post_eventfd, STOP_UNSEEN, REPAIR_NONE),
    CASE(select_pipe, fill_pipe, STOP_UNSEEN, REPAIR_NONE),
    CASE(lock_file, unlock_file, STOP_UNSEEN, REPAIR_NONE),
    CASE(receive_message, send_message, STOP_UNSEEN, REPAIR_NONE),
    CASE(wait_on_futex, wake_futex, STOP_UNSEEN, REPAIR_NONE),
    CASE(tee_pipe, fill_pipe, STOP_UNSEEN, REPAIR_NONE),
#ifdef __x86_64__
    CASE(poll_for_ever, fill_pipe, STOP_UNSEEN, REPAIR_RESTART),
    CASE(wait_on_futex_until, wake_futex, STOP_UNSEEN, REPAIR_RESTART),
    CASE(poll_with_timeout, fill_pipe, STOP_RESTARTS, REPAIR_NONE),
#endif
    CASE(wait_on_futex_for, wake_futex, STOP_RESTARTS, REPAIR_NONE),
    CASE(wait_under_seccomp, wake_futex, STOP_RESTARTS, REPAIR_RESTART, true),
    CASE(receive, fill_socket, STOP_RESTARTS, REPAIR_NONE),
    CASE(receive_with_timeout, fill_socket, STOP_RESTARTS, REPAIR_RESTART, true),
    CASE(readv_with_timeout, fill_socket, STOP_RESTARTS, REPAIR_RESTART, true),
    CASE(send_datagram_with_timeout, drain_datagrams, STOP_RESTARTS, REPAIR_RESTART, true),
    CASE(accept_without_timeout, connect_to_listener, STOP_RESTARTS, REPAIR_NONE),
    CASE(accept_with_timeout, connect_to_listener, STOP_RESTARTS, REPAIR_RESTART, true),
    CASE(connect_without_timeout, accept_connections, STOP_RESTARTS, REPAIR_NONE),
    CASE(connect_with_timeout, accept_connections, STOP_RESTARTS, REPAIR_RESTART, true),
    CASE(wait_in_epoll, fill_pipe, STOP_RESTARTS, REPAIR_RESTART, true),
    CASE(wait_for_signal, send_signal, STOP_RESTARTS, REPAIR_RESTART, true),
    CASE(take_semaphore, post_semaphore, STOP_RESTARTS, REPAIR_RESTART, true),
    CASE(get_one_aio_event, fill_pipe, STOP_RESTARTS, REPAIR_RESTART, true),
    CASE(wait_in_ring, fill_pipe, STOP_RESTARTS, REPAIR_RESTART, true),
    CASE(get_two_aio_events, fill_pipe, STOP_HARMS, REPAIR_IMPOSSIBLE, true),
    CASE(submit_and_wait_in_ring, fill_pipe, STOP_HARMS, REPAIR_IMPOSSIBLE, true),
    CASE(write_pipe, drain_pipe, STOP_HARMS, REPAIR_IMPOSSIBLE, true),
    CASE(writev_pipe, drain_pipe, STOP_HARMS, REPAIR_IMPOSSIBLE, true),
    CASE(sendmsg_stream, drain_socket, STOP_HARMS, REPAIR_IMPOSSIBLE, true),
    CASE(sendmmsg_datagrams, drain_datagrams, STOP_HARMS, REPAIR_IMPOSSIBLE, true),
    CASE(sendfile_stream, drain_socket, STOP_HARMS, REPAIR_IMPOSSIBLE, true),
    CASE(receive_all, fill_socket, STOP_HARMS, REPAIR_IMPOSSIBLE, true),
    CASE(recvmmsg_datagrams, send_datagram, STOP_HARMS, REPAIR_IMPOSSIBLE, true),
    CASE(write_terminal, drain_terminal, STOP_HARMS, REPAIR_IMPOSSIBLE, true),
    CASE(read_terminal, fill_terminal, STOP_HARMS, REPAIR_IMPOSSIBLE, true),
};

static struct task_id start(bool (*call)(void))
{
    assert_true(open_fixtures());
    pid_t parent = getpid();
    child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_PTRACER, parent);
        _exit(!call());
    }
    return (struct task_id){child, child};
}

/* False if it has ended instead. */
static bool await_sleep(struct task_id task, struct snapshot *asleep)
{
    for (struct task_stat stat; procfs_stat(task, &stat) && stat.state != 'Z'; usleep(200)) {
        char text[256];
        struct task_syscall syscall;
        if (stat.state != 'S' || procfs_read(task, "syscall", text, sizeof text) <= 0 ||
            !procfs_parse_syscall(text, &syscall) || !syscall.call.active)
            continue;
        *asleep = (struct snapshot){.arch = arch_native(), .call = syscall.call};
        registers_set(&asleep->registers, asleep->arch->pc, syscall.pc);
        return true;
    }
    return false;
}

static enum call_repair stop_and_release(struct task_id task, bool repairs)
{
    uint64_t registers[64];
    struct iovec regset = {registers, sizeof registers};
    struct snapshot stopped = {0};
    assert_int_equal(ptrace(PTRACE_SEIZE, task.tid, 0, 0), 0);
    assert_int_equal(ptrace(PTRACE_INTERRUPT, task.tid, 0, 0), 0);
    assert_int_equal(waitpid(task.tid, NULL, 0), task.tid);
    assert_int_equal(ptrace(PTRACE_GETREGSET, task.tid, NT_PRSTATUS, &regset), 0);
    arch_native()->read_regset(registers, &stopped);
    enum call_repair repair = repairs ? stopped_call_mend(task, &regset, &stopped, false) : REPAIR_NONE;
    assert_int_equal(ptrace(PTRACE_DETACH, task.tid, 0, 0), 0);
    return repair;
}

static bool ends_well(void)
{
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    child = 0;
    close_fixtures();
    if (WIFEXITED(status) && WEXITSTATUS(status) == UNSUPPORTED) {
        print_message("this kernel lacks the call, or forbids it\n");
        skip();
    }
    return status == 0;
}

static void check_call(void **state)
{
    const struct call_case *test = *state;
    struct snapshot before, after;
    struct task_id task = start(test->call);
    if (!await_sleep(task, &before)) {
        ends_well();
        fail_msg("it did not sleep");
    }
    enum stop_effect effect = sleeper_stop_effect(task, &before);
    enum call_repair repair = stop_and_release(task, true);
    bool sleeps_on = await_sleep(task, &after);
    test->release();
    bool is_unharmed = ends_well();

    /* On Arm, the C library may keep no copy of the first argument. That must be known before the stop. */
    bool has_lost_argument = before.arch->find_call && test->effect == STOP_RESTARTS &&
                             effect == STOP_HARMS && test->call != wait_in_epoll &&
                             test->call != wait_under_seccomp;
    if (has_lost_argument) {
        print_message("%s cannot be restarted with this C library\n", test->name);
        assert_int_equal(repair, test->repair == REPAIR_NONE ? REPAIR_NONE : REPAIR_IMPOSSIBLE);
    } else {
        assert_int_equal(effect, test->effect);
        /* Without its descriptor, a cut read of a terminal looks like any short read. */
        if (!before.arch->find_call || test->call != read_terminal)
            assert_int_equal(repair, test->repair);
    }
    assert_int_equal(is_unharmed, repair != REPAIR_IMPOSSIBLE && test->effect != STOP_HARMS);
    if (effect == STOP_UNSEEN)
        assert_true(sleeps_on && after.call.number == before.call.number);

    task = start(test->call);
    assert_true(await_sleep(task, &before));
    stop_and_release(task, false);
    await_sleep(task, &after);
    test->release();
    assert_int_equal(!ends_well(), test->fails_unrepaired);
}

static void await_first_round(void)
{
    while (!shared->rounds)
        usleep(200);
}

/* These calls never sleep, so it stops the thread until a stop meets one. */
static void check_repeat(void **state)
{
    struct task_id task = start(*(bool (**)(void)) * state);
    enum call_repair repair;
    await_first_round();
    while ((repair = stop_and_release(task, true)) == REPAIR_NONE)
        usleep(200);
    shared->word = 1;
    assert_int_equal(ends_well(), repair == REPAIR_REPEAT);
    assert_true(repair == REPAIR_REPEAT || arch_native()->find_call);
}

/* Only older kernels fail it, so there may be nothing to repair. */
static void fallocate_on_tmpfs_does_not_fail(void **state)
{
    (void)state;
    enum { STOPS = 50 };
    struct task_id task = start(allocate_memory_file);
    bool can_repair = true;
    await_first_round();
    for (int stop = 0; stop < STOPS; stop++, usleep(200))
        can_repair &= stop_and_release(task, true) != REPAIR_IMPOSSIBLE;
    shared->word = 1;
    assert_int_equal(ends_well(), can_repair);
    assert_true(can_repair || arch_native()->find_call);
}

static void a_signal_still_fails_the_call(void **state)
{
    (void)state;
    struct snapshot asleep;
    uint64_t registers[64];
    struct iovec regset = {registers, sizeof registers};
    struct task_id task = start(epoll_until_signal);
    assert_true(await_sleep(task, &asleep));
    assert_int_equal(ptrace(PTRACE_SEIZE, task.tid, 0, 0) | ptrace(PTRACE_INTERRUPT, task.tid, 0, 0), 0);
    waitpid(task.tid, NULL, 0);
    send_signal();
    assert_int_equal(ptrace(PTRACE_GETREGSET, task.tid, NT_PRSTATUS, &regset), 0);
    arch_native()->read_regset(registers, &asleep);
    stopped_call_mend(task, &regset, &asleep, true);
    ptrace(PTRACE_DETACH, task.tid, 0, 0);
    assert_false(await_sleep(task, &asleep));
    assert_true(ends_well());
}

static void a_call_that_is_not_in_the_table_is_harmed(void **state)
{
    (void)state;
    struct snapshot asleep = {.arch = arch_native(), .call = {.active = true, .number = SYS_syslog}};
    struct task_id self = {getpid(), getpid()};
    assert_int_equal(sleeper_stop_effect(self, &asleep), STOP_HARMS);
    asleep.call.number = 9999;
    assert_int_equal(sleeper_stop_effect(self, &asleep), STOP_HARMS);
}

/* Asks about a process whose only descriptor is this one, which it closes. */
static struct cuttable_descriptors cuttable(int fd)
{
    assert_true(fd >= 0);
    child = fork();
    if (child == 0) {
        dup2(fd, 0);
        for (int other = 1; other < FD_SETSIZE; other++)
            close(other);
        pause();
    }
    struct task_id task = {child, child};
    struct snapshot asleep;
    assert_true(await_sleep(task, &asleep));
    struct cuttable_descriptors answer = cuttable_descriptors_find(task);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    child = 0;
    close(fd);
    return answer;
}

static void only_blocking_streams_and_generators_are_cuttable(void **state)
{
    (void)state;
    assert_true(open_fixtures());
    assert_true(cuttable(dup(pipe_ends[1])).stream);
    assert_true(cuttable(dup(terminal[OURS])).terminal);
    assert_true(cuttable(socket(AF_INET, SOCK_STREAM, 0)).stream);
    assert_false(cuttable(socket(AF_INET, SOCK_DGRAM, 0)).stream);
    assert_true(cuttable(socket(AF_INET, SOCK_DGRAM, 0)).uncounted);
    assert_true(cuttable(open("/dev/urandom", O_RDONLY | O_NONBLOCK)).generator);
    assert_true(cuttable(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0)).nonblocking_socket);
    int safe[] = {dup(pipe_ends[0]), dup(file), dup(counter), open("/dev/null", O_RDWR),
                  socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0)};
    for (size_t i = 0; i < ARRAY_SIZE(safe); i++) {
        struct cuttable_descriptors found = cuttable(safe[i]);
        assert_false(found.generator || found.terminal || found.stream || found.uncounted);
    }
    close_fixtures();
}

static int end_child(void **state)
{
    (void)state;
    if (child > 0 && kill(child, SIGKILL) == 0)
        waitpid(child, NULL, 0);
    child = 0;
    close_fixtures();
    return 0;
}

int main(void)
{
    static bool (*repeated[])(void) = {read_urandom, readv_zero, get_random};
    static const struct CMUnitTest others[] = {
        {"read_urandom", check_repeat, NULL, end_child, &repeated[0]},
        {"readv_zero", check_repeat, NULL, end_child, &repeated[1]},
        {"get_random", check_repeat, NULL, end_child, &repeated[2]},
        cmocka_unit_test_teardown(fallocate_on_tmpfs_does_not_fail, end_child),
        cmocka_unit_test_teardown(a_signal_still_fails_the_call, end_child),
        cmocka_unit_test(a_call_that_is_not_in_the_table_is_harmed),
        cmocka_unit_test_teardown(only_blocking_streams_and_generators_are_cuttable, end_child),
    };
    struct CMUnitTest tests[ARRAY_SIZE(cases) + ARRAY_SIZE(others)];
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        tests[i] = (struct CMUnitTest){cases[i].name, check_call, NULL, end_child, (void *)&cases[i]};
    memcpy(tests + ARRAY_SIZE(cases), others, sizeof others);
    alarm(120);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
