/* One busy thread runs the same loop in three functions for 6:3:1 iterations, with no system calls.
 * Rounds last about 1 ms and vary at random, so no timer keeps step with them. Ends after 60 s.
 *
 *   gcc -D_GNU_SOURCE -O2 -g -pthread split.c -o split
 *
 * Right answer: of the CPU time, heavy has 60%, medium 30% and light 10%, each on its one tagged
 * line and called from main. Three more threads sleep in idle_worker and use none. When waiting
 * threads count too, idle_worker has 75% of all snapshots.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Not inlined, and neither merged with an identical function nor cloned under another name. */
#define DISTINCT __attribute__((noinline, noipa))

static pthread_barrier_t started;

DISTINCT static unsigned long heavy(unsigned long x, long n)
{
    while (n--)
        x = x * x + 1; /* @HEAVY */
    return x;
}

DISTINCT static unsigned long medium(unsigned long x, long n)
{
    while (n--)
        x = x * x + 1; /* @MEDIUM */
    return x;
}

DISTINCT static unsigned long light(unsigned long x, long n)
{
    while (n--)
        x = x * x + 1; /* @LIGHT */
    return x;
}

DISTINCT static void *idle_worker(void *unused)
{
    pthread_barrier_wait(&started);
    for (;;)
        pause();
    return unused;
}

int main(void)
{
    alarm(60);
    pthread_barrier_init(&started, NULL, 4);
    for (int n = 0; n < 3; n++)
        pthread_create(&(pthread_t){0}, NULL, idle_worker, NULL);
    pthread_barrier_wait(&started);
    dprintf(1, "ready\n");

    for (unsigned long x = 0;;) {
        long tenth = 35000 + random() % 70000;
        x = heavy(x, 6 * tenth);
        x = medium(x, 3 * tenth);
        x = light(x, tenth);
    }
}
