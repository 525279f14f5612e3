/* Sleeps once for long and often for short, and prints how many nanoseconds each took. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define DISTINCT __attribute__((noipa))

static long long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

DISTINCT static long long long_sleep(void)
{
    long long start = now();
    usleep(100000);
    return now() - start;
}

DISTINCT static long long short_naps(void)
{
    long long start = now();
    for (int i = 0; i < 20; i++)
        usleep(500);
    return now() - start;
}

int main(void)
{
    while (clock() < CLOCKS_PER_SEC / 50)
        continue;
    long long once = long_sleep();
    printf("%lld %lld\n", once, short_naps());
    return 0;
}
