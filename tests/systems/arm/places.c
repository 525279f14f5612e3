/* Threads in the places where Arm's stacks differ: a leaf whose return address is only in the link register,
 * a signal handler, a frame of variable size, generated code, and sleeps that may and may not be stopped. */
#include <alloca.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DISTINCT __attribute__((noinline, used, disable_tail_calls)) static

static volatile int forever = 1, sink;
static atomic_int arrived;

DISTINCT void leaf(void)
{
    while (forever) /* @leaf */
        continue;
}

DISTINCT void middle(int depth, const char *label)
{
    arrived++;
    leaf();
    sink = depth + *label;
}

DISTINCT void *spinner(void *unused)
{
    middle(sink + 42, unused ? unused : "");
    return NULL;
}

DISTINCT void handler(int number)
{
    arrived++;
    pause();
    sink = number;
}

DISTINCT void interrupted_leaf(void)
{
    sink = 1;
    while (forever)
        continue;
}

DISTINCT void *signalled(void *unused)
{
    interrupted_leaf();
    return unused;
}

DISTINCT void wait_for_events(void)
{
    int fd = epoll_create1(0);
    arrived++;
    epoll_wait(fd, &(struct epoll_event){0}, 1, -1);
    _exit(1); /* it was disturbed */
}

DISTINCT void *poller(void *size)
{
    volatile char *room = alloca((size_t)size);
    *room = 1;
    wait_for_events();
    return NULL;
}

DISTINCT void *futex_waiter(void *unused)
{
    arrived++;
    while (forever)
        syscall(SYS_futex, &forever, FUTEX_WAIT_PRIVATE, 1, NULL);
    return unused;
}

DISTINCT void callback(void)
{
    arrived++;
    pause();
}

/* Generated code keeps a frame pointer, but nothing tells the size of its frame, which libc's rules need. */
DISTINCT void *sorter(void *unused)
{
    static const unsigned compare[] = {
        0xa9bc7bfd, /* stp x29, x30, [sp, #-64]! */
        0x910003fd, /* mov x29, sp */
        0xf9400000, /* ldr x0, [x0] */
        0xd63f0000, /* blr x0 */
    };
    char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, compare, sizeof compare);
    __builtin___clear_cache(code, code + sizeof compare);
    void (*items[])(void) = {callback, callback};
    qsort(items, 2, sizeof *items, (int (*)(const void *, const void *))code);
    return unused;
}

int main(void)
{
    pthread_t victim;
    signal(SIGUSR1, handler);
    pthread_create(&(pthread_t){0}, NULL, spinner, NULL);
    while (arrived < 1)
        usleep(1000);
    pthread_create(&victim, NULL, signalled, NULL);
    while (!sink)
        usleep(1000);
    pthread_kill(victim, SIGUSR1);
    pthread_create(&(pthread_t){0}, NULL, poller, (void *)200);
    pthread_create(&(pthread_t){0}, NULL, futex_waiter, NULL);
    pthread_create(&(pthread_t){0}, NULL, sorter, NULL);
    while (arrived < 5)
        usleep(1000);
    dprintf(1, "ready\n");
    pause();
}
