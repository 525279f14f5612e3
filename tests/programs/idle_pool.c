/* As many idle threads as the argument says. Each SIGUSR1 moves one of them to another wait, for good. */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static sem_t jobs;

__attribute__((noipa)) static void retire(void)
{
    for (;;)
        pause();
}

static void *await_job(void *unused)
{
    sem_wait(&jobs);
    retire();
    return unused;
}

int main(int count, char **arguments)
{
    sigset_t wake;
    pthread_attr_t small;
    alarm(120);
    sigemptyset(&wake);
    sigaddset(&wake, SIGUSR1);
    sigprocmask(SIG_BLOCK, &wake, NULL);
    sem_init(&jobs, 0, 0);
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 18);
    for (long n = count > 1 ? strtol(arguments[1], NULL, 10) : 0; n > 0; n--)
        pthread_create(&(pthread_t){0}, &small, await_job, NULL);
    dprintf(1, "ready\n");
    for (int number; sigwait(&wake, &number) == 0;)
        sem_post(&jobs);
}
