/* A short walk through calls, lazily bound PLT stubs, the vdso and a signal handler, between two breakpoints.
 * It is single-stepped. */
#include <alloca.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <time.h>

#define DISTINCT __attribute__((noinline))

static volatile long sink;

DISTINCT static int compare(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

DISTINCT static void realigned(int size)
{
    _Alignas(64) volatile char aligned[64];
    volatile char *bytes = alloca(size);
    aligned[0] = bytes[0] = 1;
    sink += strtol("12", NULL, 10) + aligned[0];
}

static void on_signal(int number)
{
    realigned(number);
    sink++;
}

DISTINCT static void walk(void)
{
    const char *words[] = {"pear", "apple", "fig"};
    qsort(words, 3, sizeof *words, compare);
    clock_gettime(CLOCK_MONOTONIC_COARSE, &(struct timespec){0});
    raise(SIGUSR1);
    sink++;
}

int main(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    ptrace(PTRACE_TRACEME, 0, 0, 0);
    raise(SIGSTOP);
    walk();
    raise(SIGUSR2);
    return 0;
}
