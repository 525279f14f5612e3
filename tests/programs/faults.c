/* Causes a known number of page faults, in a round of 300 in `often` and 100 in `seldom`.
 *
 *   faults           one round
 *   faults thread    one round, in a thread that is born for it
 *   faults child     one round, in a child
 *   faults pair      one round here, while an older thread has 100 faults in `aside`
 *   faults flood     100 rounds
 *
 * With a second argument, it prints "ready" and waits for that file to exist first. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define DISTINCT __attribute__((noinline, noipa))

static const char *gate;
static size_t page_size;

static volatile char *fresh_pages(size_t count)
{
    void *pages = mmap(NULL, count * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, count * page_size, MADV_NOHUGEPAGE);
    return pages;
}

DISTINCT static void often(volatile char *pages)
{
    for (size_t i = 0; i < 300; i++)
        pages[i * page_size] = 1; /* @OFTEN */
}

DISTINCT static void seldom(volatile char *pages)
{
    for (size_t i = 0; i < 100; i++)
        pages[i * page_size] = 2;
}

DISTINCT static void aside(volatile char *pages)
{
    for (size_t i = 0; i < 100; i++)
        pages[i * page_size] = 3;
}

DISTINCT static void *one_round(void *unused)
{
    volatile char *pages = fresh_pages(400);
    often(pages);
    seldom(pages + 300 * page_size);
    munmap((void *)pages, 400 * page_size);
    return unused;
}

static void await_gate(void)
{
    while (gate && access(gate, F_OK))
        usleep(2000);
}

static void *companion(void *unused)
{
    await_gate();
    aside(fresh_pages(100));
    return unused;
}

int main(int count, char **arguments)
{
    const char *way = count > 1 ? arguments[1] : "";
    gate = count > 2 ? arguments[2] : NULL;
    page_size = (size_t)getpagesize();
    alarm(60);
    pthread_t thread = 0;
    if (strcmp(way, "pair") == 0)
        pthread_create(&thread, NULL, companion, NULL);
    if (gate)
        dprintf(1, "ready\n");
    await_gate();

    if (strcmp(way, "thread") == 0)
        pthread_create(&thread, NULL, one_round, NULL);
    else if (strcmp(way, "child") == 0 && fork())
        wait(NULL);
    else
        for (int round = 0; round < (strcmp(way, "flood") == 0 ? 100 : 1); round++)
            one_round(NULL);
    return thread ? pthread_join(thread, NULL) : 0;
}
