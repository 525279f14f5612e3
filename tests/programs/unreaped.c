/* A child with two sleeping threads, whose parent never reaps it. Its main thread exits at SIGUSR1. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static void *sleep_forever(void *unused)
{
    for (;;)
        pause();
    return unused;
}

int main(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    if (fork())
        sleep_forever(NULL);

    pthread_t thread;
    int signal;
    pthread_create(&thread, NULL, sleep_forever, NULL);
    printf("ready %d\n", getpid());
    fflush(stdout);
    sigwait(&signals, &signal);
    pthread_exit(NULL);
}
