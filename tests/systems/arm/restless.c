/* Keeps entering calls that a stop would fail with EINTR, and counts those that end otherwise than by their
 * timeout. SIGUSR1 makes it report. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

static atomic_long calls, disturbed;

static long microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void *enter_calls(void *unused)
{
    sigset_t never;
    sigemptyset(&never);
    sigaddset(&never, SIGUSR2);
    epoll_create1(0); /* so that the right descriptor is not the only one */
    for (int fd = epoll_create1(0);; calls++) {
        /* An emulated machine is too slow for ptrace to find shorter work. */
        for (long end = microseconds() + 15000; microseconds() < end;)
            continue;
        if (calls % 2)
            disturbed += epoll_wait(fd, &(struct epoll_event){0}, 1, 1) != 0;
        else
            disturbed += sigtimedwait(&never, NULL, &(struct timespec){0, 100000}) != -1 || errno != EAGAIN;
    }
    return unused;
}

int main(void)
{
    sigset_t report;
    sigemptyset(&report);
    sigaddset(&report, SIGUSR1);
    sigprocmask(SIG_BLOCK, &report, NULL);
    pthread_create(&(pthread_t){0}, NULL, enter_calls, NULL);
    dprintf(1, "ready\n");
    disturbed += sigwaitinfo(&report, NULL) != SIGUSR1;
    printf("%ld calls, %ld disturbed\n", (long)calls, (long)disturbed);
}
