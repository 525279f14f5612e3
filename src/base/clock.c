#include "hstack/base/clock.h"

#include <stdio.h>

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

struct duration_text duration_format(uint64_t nanoseconds)
{
    uint64_t unit = nanoseconds >= SECOND ? SECOND : nanoseconds >= MILLISECOND ? MILLISECOND : MICROSECOND;
    const char *name = unit == SECOND ? "s" : unit == MILLISECOND ? "ms" : "us";
    double amount = (double)nanoseconds / (double)unit;
    struct duration_text result;
    snprintf(result.text, sizeof result.text, "%.*f %s", amount < 10 ? 1 : 0, amount, name);
    return result;
}
