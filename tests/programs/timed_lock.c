/* The main thread holds a mutex, and a second thread waits for it with a timeout of 60 s. */
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

pthread_mutex_t turnstile = PTHREAD_MUTEX_INITIALIZER;

static void *queue_up(void *unused)
{
    pthread_mutex_timedlock(&turnstile, &(struct timespec){.tv_sec = time(NULL) + 60});
    return unused;
}

int main(void)
{
    enum { CONTENDED = 2 };
    pthread_t thread;
    pthread_mutex_lock(&turnstile);
    pthread_create(&thread, NULL, queue_up, NULL);
    while (*(volatile int *)&turnstile != CONTENDED)
        usleep(1000);
    dprintf(1, "ready\n");
    return pthread_join(thread, NULL);
}
