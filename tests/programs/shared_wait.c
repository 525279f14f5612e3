/* Six threads sleep in one function for one caller, and two for another. Ends after 60 s. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#define DISTINCT __attribute__((noipa))

static pthread_barrier_t started;

DISTINCT static void block(void)
{
    pthread_barrier_wait(&started);
    for (;;)
        pause();
}

DISTINCT static void *await_request(void *unused)
{
    block();
    return unused;
}

DISTINCT static void *await_row(void *unused)
{
    block(); /* @ROW */
    return unused;
}

int main(void)
{
    pthread_barrier_init(&started, NULL, 9);
    for (int n = 0; n < 8; n++)
        pthread_create(&(pthread_t){0}, NULL, n < 6 ? await_request : await_row, NULL);
    pthread_barrier_wait(&started);
    dprintf(1, "ready\n");
    sleep(60);
}
