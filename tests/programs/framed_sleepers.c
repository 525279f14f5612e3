/* Threads asleep below frames that need a frame pointer, which /proc does not show. Build it with
 * -fno-omit-frame-pointer. Only the two with alloca cannot be worked out from their code. */
#include <alloca.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#define DISTINCT __attribute__((noipa))

static volatile int size = 100, choice = 3, after;
static int poller;

#define SLEEP_IN_EPOLL(events) \
    if (epoll_wait(poller, (struct epoll_event *)(events), 1, -1) < 0) \
    dprintf(1, "harmed: epoll_wait in %s\n", __func__)

DISTINCT static void plain(void)
{
    struct epoll_event events[4];
    SLEEP_IN_EPOLL(events);
}

DISTINCT static void huge(void)
{
    struct epoll_event events[20000];
    SLEEP_IN_EPOLL(events);
}

DISTINCT static void in_switch(void)
{
    struct epoll_event events[4];
    switch (choice) {
    case 0:
        after = rand();
        break;
    case 1:
        after = getpid();
        break;
    case 2:
        after = getppid();
        break;
    case 3:
        SLEEP_IN_EPOLL(events);
        break;
    case 4:
        after = (int)getuid();
        break;
    case 5:
        after = (int)getgid();
        break;
    default:
        break;
    }
    after++;
}

DISTINCT static void alloca_in_epoll(void)
{
    SLEEP_IN_EPOLL(alloca(size));
}

DISTINCT static void alloca_in_pause(void)
{
    volatile char *bytes = alloca(size);
    bytes[0] = (char)pause();
    dprintf(1, "harmed: pause returned\n");
}

static void *sleeper(void *function)
{
    for (;;)
        ((void (*)(void))function)();
    return NULL;
}

int main(void)
{
    void (*functions[])(void) = {plain, huge, in_switch, alloca_in_epoll, alloca_in_pause};
    alarm(120);
    poller = epoll_create1(0);
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        pthread_create(&(pthread_t){0}, NULL, sleeper, functions[i]);
    dprintf(1, "ready\n");
    pause();
}
