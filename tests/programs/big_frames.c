/* A thread named "deep" below BIG_FRAMES frames of FRAME_MB megabytes, and SMALL_FRAMES small ones below
 * those.
 *
 *     big_frames spin|sleep [handler]
 *
 * With "handler" it spins or sleeps on a signal stack. At each SIGUSR1 the program prints how many pages of
 * the thread's stack have ever been read or written. */
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef BIG_FRAMES
#define BIG_FRAMES 10
#endif
#ifndef FRAME_MB
#define FRAME_MB 10
#endif
#ifndef SMALL_FRAMES
#define SMALL_FRAMES 1
#endif

#define NOIPA __attribute__((noipa))

enum { SMALLEST_PAGE = 4096 };
#define FRAME_SIZE ((size_t)FRAME_MB << 20)
#define STACK_SIZE (BIG_FRAMES * FRAME_SIZE + (16 << 20))

static bool sleeps, uses_handler;
static volatile bool forever = true;
static volatile int after_call;

NOIPA static void bottom(void)
{
    puts("ready");
    while (forever)
        if (sleeps)
            pause();
}

NOIPA static void on_signal(int number)
{
    bottom();
    after_call = number;
}

NOIPA static void small_frame(int left)
{
    if (left > 1)
        small_frame(left - 1);
    else if (uses_handler)
        raise(SIGUSR2);
    else
        bottom();
    after_call++;
}

NOIPA static void big_frame(int level);

static inline __attribute__((always_inline)) void inlined(int level)
{
    if (level < BIG_FRAMES)
        big_frame(level + 1);
    else
        small_frame(SMALL_FRAMES);
}

NOIPA static void big_frame(int level)
{
    char untouched[FRAME_SIZE];
    __asm__ volatile("" : : "r"(untouched) : "memory");
    inlined(level);
    after_call = level;
}

static void *deep(void *unused)
{
    static char signal_stack[64 << 10];
    pthread_setname_np(pthread_self(), "deep");
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    big_frame(1);
    return unused;
}

/* A read from outside maps the page too, so mincore counts it. */
static size_t used_pages(void *stack)
{
    static unsigned char is_mapped[STACK_SIZE / SMALLEST_PAGE];
    size_t count = 0;
    if (mincore(stack, STACK_SIZE, is_mapped))
        abort();
    for (size_t i = 0; i < sizeof is_mapped; i++)
        count += is_mapped[i] & 1;
    return count;
}

int main(int argc, char **argv)
{
    sleeps = argc > 1 && strcmp(argv[1], "sleep") == 0;
    uses_handler = argc > 2;
    setlinebuf(stdout);
    sigset_t request;
    sigemptyset(&request);
    sigaddset(&request, SIGUSR1);
    sigprocmask(SIG_BLOCK, &request, NULL);

    void *stack =
        mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    madvise(stack, STACK_SIZE, MADV_NOHUGEPAGE);
    pthread_attr_t attributes;
    pthread_t thread;
    if (stack == MAP_FAILED || pthread_attr_init(&attributes) ||
        pthread_attr_setstack(&attributes, stack, STACK_SIZE) ||
        pthread_create(&thread, &attributes, deep, NULL))
        return 1;
    for (int number; sigwait(&request, &number) == 0;)
        printf("pages %zu\n", used_pages(stack));
    return 1;
}
