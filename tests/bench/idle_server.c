/* A server of 100 threads. Two of them trade requests of 20 us, and the others wait. On SIGUSR1, it prints
 * the replies in a second since the signal before. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

static int ends[2];
static volatile long replies;

static double seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void *serve(void *unused)
{
    for (char byte; read(ends[0], &byte, 1) == 1 && write(ends[0], &byte, 1) == 1;)
        for (double end = seconds() + 20e-6; seconds() < end;)
            ;
    return unused;
}

static void *request(void *unused)
{
    for (char byte = 0; write(ends[1], &byte, 1) == 1 && read(ends[1], &byte, 1) == 1;)
        replies++;
    return unused;
}

static void *rest(void *unused)
{
    pause();
    return unused;
}

int main(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    for (int i = 1; i < 100; i++)
        pthread_create(&(pthread_t){0}, NULL, i == 1 ? serve : i == 2 ? request : rest, NULL);
    dprintf(1, "ready\n");
    double since = seconds();
    for (long before = 0; sigwait(&signals, &(int){0}) == 0; before = replies, since = seconds())
        dprintf(1, "%.0f\n", (double)(replies - before) / (seconds() - since));
    return 1;
}
