/* Both forms of the holder. The command line reaches the second only under Yama. */
#include "hstack/arch/arch.h"
#include "hstack/capture/ptrace_helper.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

enum { MARK = 0x5eed };

static volatile int forever = 1;

static pid_t start(volatile int *mark, bool sleeps)
{
    int ready[2];
    assert_int_equal(pipe(ready), 0);
    pid_t parent = getpid(), pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_PTRACER, parent);
        *mark = MARK;
        close(ready[1]);
        while (forever)
            if (sleeps)
                pause();
    }
    close(ready[1]);
    assert_int_equal(read(ready[0], &(char){0}, 1), 0);
    close(ready[0]);
    return pid;
}

static void a_running_thread_is_copied_and_released(void **state)
{
    volatile int *mark = __builtin_alloca(sizeof *mark); /* on the real stack, under AddressSanitizer too */
    pid_t pid = start(mark, false);
    struct ptrace_helper *holder = ptrace_helper_new(*state != NULL);
    for (int round = 0; round < 6; round++) {
        struct hold_request request = {.task = {pid, pid}, .from_its_cpu = round % 2};
        const struct hold_result *result = ptrace_helper_copy(holder, &request, &(struct maps){0});
        int copied = 0;
        struct task_status status;
        assert_int_equal(result->status, HOLD_COPIED);
        assert_true(snapshot_read(&result->snapshot, (uintptr_t)mark, &copied, sizeof copied) &&
                    copied == MARK);
        assert_true(procfs_status(request.task, &status) && status.tracer == 0);
    }

    int status;
    kill(pid, SIGTERM);
    assert_true(waitpid(pid, &status, 0) == pid && WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
    assert_int_equal(
        ptrace_helper_copy(holder, &(struct hold_request){.task = {pid, pid}}, &(struct maps){0})->status,
        HOLD_GONE);
    ptrace_helper_free(holder);
}

static void a_sleeping_thread_is_left_alone(void **state)
{
    (void)state;
    pid_t pid = start(&(int){0}, true);
    struct task_stat stat;
    while (procfs_stat((struct task_id){pid, pid}, &stat) && stat.state != 'S')
        usleep(1000);
    struct ptrace_helper *holder = ptrace_helper_new(false);
    assert_int_equal(
        ptrace_helper_copy(holder, &(struct hold_request){.task = {pid, pid}}, &(struct maps){0})->status,
        HOLD_ASLEEP);
    ptrace_helper_free(holder);
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_running_thread_is_copied_and_released),
        {"so it is from a thread", a_running_thread_is_copied_and_released, NULL, NULL, "as a thread"},
        cmocka_unit_test(a_sleeping_thread_is_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
