/* Times are nanoseconds of CLOCK_MONOTONIC. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)
#define NEVER UINT64_MAX

uint64_t clock_now(void);

/* Another clock's reading, or 0 if it has none. */
uint64_t clock_read(clockid_t clock);

/* Returns early if a signal is handled. */
void clock_sleep_until(uint64_t time);

/* Asks the kernel to end this thread's sleeps on time, and to give it a CPU at once. */
void clock_wake_promptly(void);

struct timespec clock_timespec(uint64_t nanoseconds);
uint64_t clock_nanoseconds(struct timespec time);

/* A length of time for people: "850 us", "2.0 s". */
struct duration_text {
    char text[24];
};
struct duration_text duration_format(uint64_t nanoseconds);

/* A time of CLOCK_REALTIME in the local zone: "23:14:18.12". */
struct duration_text time_of_day_format(uint64_t time);
