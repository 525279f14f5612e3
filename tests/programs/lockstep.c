/* One thread whose work follows the clock: the first 2 ms of every 10 ms of CLOCK_MONOTONIC in one
 * function, the other 8 ms in another. Samples exactly 10 ms apart see only one. Ends after 60 s.
 *
 *   gcc -D_GNU_SOURCE -O2 -g lockstep.c -o lockstep
 *
 * Right answer: tick_work has 20% and other_work 80%, each with its few calls to clock_gettime.
 * This needs a CPU to itself: a thread that waits for one stays in its function past its time.
 */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

/* Not inlined, and not cloned under another name. */
#define DISTINCT __attribute__((noinline, noipa))

enum { PERIOD_NS = 10000000, TICK_NS = 2000000 };

DISTINCT static int in_tick(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_nsec % PERIOD_NS < TICK_NS;
}

DISTINCT static unsigned long tick_work(unsigned long x)
{
    while (in_tick())
        for (int n = 0; n < 5000; n++)
            x = x * x + 1;
    return x;
}

DISTINCT static unsigned long other_work(unsigned long x)
{
    while (!in_tick())
        for (int n = 0; n < 5000; n++)
            x = x * x + 1;
    return x;
}

int main(void)
{
    alarm(60);
    dprintf(1, "ready\n");
    for (unsigned long x = 0;;)
        x = other_work(tick_work(x));
}
