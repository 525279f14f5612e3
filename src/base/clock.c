/* Reads the clocks, sleeps, and prints lengths of time. */
#include "hstack/base/clock.h"

#include <sched.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

uint64_t clock_nanoseconds(struct timespec time)
{
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

uint64_t clock_read(clockid_t clock)
{
    struct timespec time;
    return clock_gettime(clock, &time) ? 0 : clock_nanoseconds(time);
}

uint64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

struct timespec clock_timespec(uint64_t nanoseconds)
{
    return (struct timespec){.tv_sec = (time_t)(nanoseconds / SECOND),
                             .tv_nsec = (long)(nanoseconds % SECOND)};
}

void clock_sleep_until(uint64_t time)
{
    struct timespec end = clock_timespec(time);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL);
}

void clock_wake_promptly(void)
{
    enum { RESET_ON_FORK = 1 };
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t time_slice, deadline, period;
    } attributes;
    prctl(PR_SET_TIMERSLACK, 1);
    /* Since Linux 6.12, a task that wakes takes the CPU from one with a longer time slice. */
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) == 0 &&
        attributes.policy == SCHED_OTHER) {
        attributes.time_slice = 100 * MICROSECOND;
        attributes.flags |= attributes.nice >= 0 ? RESET_ON_FORK : 0;
        syscall(SYS_sched_setattr, 0, &attributes, 0);
    }
}

struct duration_text duration_format(uint64_t nanoseconds)
{
    uint64_t unit = nanoseconds >= SECOND ? SECOND : nanoseconds >= MILLISECOND ? MILLISECOND : MICROSECOND;
    const char *name = unit == SECOND ? "s" : unit == MILLISECOND ? "ms" : "us";
    double amount = (double)nanoseconds / (double)unit;
    struct duration_text result;
    snprintf(result.text, sizeof result.text, "%.*f %s", amount < 10 ? 1 : 0, amount, name);
    return result;
}

struct duration_text time_of_day_format(uint64_t time)
{
    struct tm parts = {0};
    localtime_r(&(time_t){(time_t)(time / SECOND)}, &parts);
    struct duration_text result;
    size_t length = strftime(result.text, sizeof result.text, "%T", &parts);
    snprintf(result.text + length, sizeof result.text - length, ".%02u",
             (unsigned)(time % SECOND / (SECOND / 100)));
    return result;
}
