/* Named threads with known appetites. The busy ones measure out their own CPU time, in slots of
 * 5 to 15 ms, so the shares hold under mild contention. Ends after 60 s.
 *
 *   gcc -D_GNU_SOURCE -O2 -g -pthread duty.c -o duty
 *
 * Right answer: thread   CPU      where        minor faults a second
 *               busy60   60%      burn60       0
 *               busy20   20%      burn20       0
 *               faulter  under 5% touch_pages  10,000
 *               sleeper  0%                    0, and the same for the main thread
 */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* Not inlined, and neither merged with an identical function nor cloned under another name. */
#define DISTINCT __attribute__((noinline, noipa))

enum { MS = 1000000, SECOND = 1000 * MS, PAGE = 4096, PAGES = 100 };

static pthread_barrier_t started;

DISTINCT static long now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

/* Sleeps to the end of a slot. Short delays are made up for in later slots; long ones are not. */
static void finish_slot(long *end, long length)
{
    *end += length;
    if (*end < now(CLOCK_MONOTONIC) - 200 * MS)
        *end = now(CLOCK_MONOTONIC);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec){*end / SECOND, *end % SECOND}, NULL);
}

DISTINCT static unsigned long burn60(unsigned long x, long cpu_time)
{
    while (now(CLOCK_THREAD_CPUTIME_ID) < cpu_time)
        for (int n = 0; n < 100000; n++)
            x = x * x + 1;
    return x;
}

DISTINCT static unsigned long burn20(unsigned long x, long cpu_time)
{
    while (now(CLOCK_THREAD_CPUTIME_ID) < cpu_time)
        for (int n = 0; n < 100000; n++)
            x = x * x + 1;
    return x;
}

DISTINCT static void touch_pages(volatile char *pages)
{
    for (int n = 0; n < PAGES; n++)
        pages[n * PAGE] = 1;
}

static void take_name(const char *name)
{
    pthread_setname_np(pthread_self(), name);
    pthread_barrier_wait(&started);
}

static void *busy(void *argument)
{
    long percent = (long)argument, cpu_time = 0;
    take_name(percent == 60 ? "busy60" : "busy20");
    for (long end = now(CLOCK_MONOTONIC);;) {
        long slot = 5 * MS + random() % (10 * MS);
        cpu_time += slot * percent / 100;
        (percent == 60 ? burn60 : burn20)(slot, cpu_time);
        finish_slot(&end, slot);
    }
    return NULL;
}

static void *faulter(void *unused)
{
    char *pages = mmap(NULL, PAGES * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        err(1, "mmap");
    madvise(pages, PAGES * PAGE, MADV_NOHUGEPAGE);
    take_name("faulter");
    for (long end = now(CLOCK_MONOTONIC);;) {
        touch_pages(pages);
        madvise(pages, PAGES * PAGE, MADV_DONTNEED);
        finish_slot(&end, 5 * MS + random() % (10 * MS));
    }
    return unused;
}

static void *sleeper(void *unused)
{
    take_name("sleeper");
    pause();
    return unused;
}

int main(void)
{
    alarm(60);
    pthread_barrier_init(&started, NULL, 5);
    pthread_create(&(pthread_t){0}, NULL, sleeper, NULL);
    pthread_create(&(pthread_t){0}, NULL, busy, (void *)20);
    pthread_create(&(pthread_t){0}, NULL, busy, (void *)60);
    pthread_create(&(pthread_t){0}, NULL, faulter, NULL);
    pthread_barrier_wait(&started);
    dprintf(1, "ready\n");
    pause();
}
