/* pool THREADS: an idle server. Each thread but the first waits for a job, 25 frames deep. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t jobs = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t started;
static volatile long taken;

__attribute__((noinline)) static void take_job(const char *queue, long worker, int depth)
{
    if (depth) {
        take_job(queue, worker, depth - 1);
    } else {
        pthread_barrier_wait(&started);
        pthread_mutex_lock(&lock);
        while (!taken)
            pthread_cond_wait(&jobs, &lock);
        pthread_mutex_unlock(&lock);
    }
    taken += worker + depth + queue[0];
}

static void *work(void *number)
{
    take_job("jobs", (long)number, 17);
    return NULL;
}

int main(int count, char **arguments)
{
    long threads = count > 1 ? strtol(arguments[1], NULL, 10) : 1;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 17);
    pthread_barrier_init(&started, NULL, threads);
    for (long i = 1; i < threads; i++)
        if (pthread_create(&(pthread_t){0}, &small, work, (void *)i))
            return 1;
    pthread_barrier_wait(&started);
    puts("ready");
    fflush(stdout);
    for (int events = epoll_create1(0);;)
        epoll_wait(events, &(struct epoll_event){0}, 1, -1);
}
