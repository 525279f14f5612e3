/* perf_probe user|kernel|cpu: succeeds if perf_event_open allows a timer on this task's user code, on its
 * kernel code too, or on a whole CPU. The timer is never started. */
#include <err.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    const char *scope = argc == 2 ? argv[1] : "";
    bool is_user = strcmp(scope, "user") == 0, is_cpu = strcmp(scope, "cpu") == 0;
    if (!is_user && !is_cpu && strcmp(scope, "kernel") != 0)
        errx(2, "usage: perf_probe user|kernel|cpu");

    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = 1000000,
        .disabled = 1,
        .exclude_kernel = is_user,
    };
    return syscall(SYS_perf_event_open, &attr, is_cpu ? -1 : 0, is_cpu ? sched_getcpu() : -1, -1, 0) < 0;
}
