/* A second thread dies in the way that the argument names, while the main thread waits to join it.
 *
 *   segv      divide(7, 0x2a) writes through a null pointer
 *   abort     give_up calls abort
 *   overflow  recurse uses up the thread's stack
 *   handler   as segv, and then on_fault aborts on a signal stack
 *   vdso      tell_time hands the vdso a bad pointer
 *
 * A second argument is a number of megabytes to fill first. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define DISTINCT __attribute__((noinline, noipa))

static int *volatile nowhere;
static void *volatile kept;
static volatile int forever = 1;

DISTINCT static int divide(int whole, int parts, const char *unit)
{
    *nowhere = whole / parts; /* @FAULT */
    return unit[0];
}

DISTINCT static void give_up(void)
{
    abort();
}

DISTINCT static int recurse(int depth)
{
    volatile char room[100] = {(char)depth};
    return forever ? recurse(depth + 1) + room[0] : 0;
}

DISTINCT static void on_fault(int signal)
{
    if (signal == SIGSEGV)
        give_up();
}

DISTINCT static int tell_time(void)
{
    return clock_gettime(CLOCK_MONOTONIC_COARSE, (struct timespec *)nowhere) + 1;
}

static void handle_on_own_stack(void)
{
    static char stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault, .sa_flags = SA_ONSTACK}, NULL);
}

static void await_main_thread(void)
{
    char path[64], state = 'R';
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", getpid());
    for (FILE *stat; state != 'S' && (stat = fopen(path, "r")); fclose(stat))
        if (fscanf(stat, "%*d (%*[^)]) %c", &state) != 1)
            state = 'S';
}

DISTINCT static void *doomed(void *way)
{
    await_main_thread();
    if (strcmp(way, "handler") == 0)
        handle_on_own_stack();
    if (strcmp(way, "abort") == 0)
        give_up();
    if (strcmp(way, "overflow") == 0)
        recurse(0);
    if (strcmp(way, "vdso") == 0)
        tell_time();
    divide(7, 42, "slices"); /* @CALL */
    return NULL;
}

int main(int count, char **arguments)
{
    size_t ballast = count > 2 ? strtoul(arguments[2], NULL, 10) << 20 : 0;
    kept = memset(malloc(ballast + 1), 1, ballast);
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 18);
    pthread_create(&thread, &small, doomed, count > 1 ? arguments[1] : "segv");
    return pthread_join(thread, NULL);
}
