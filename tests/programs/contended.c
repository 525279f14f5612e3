/* Three threads take two mutexes in one order, and work while they hold them: contended, never deadlocked. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

pthread_mutex_t outer_lock = PTHREAD_MUTEX_INITIALIZER, inner_lock = PTHREAD_MUTEX_INITIALIZER;

__attribute__((noipa)) static unsigned long rebuild_index(unsigned long x)
{
    for (int n = 0; n < 3000000; n++)
        x = x * x + 1;
    return x;
}

static void *worker(void *unused)
{
    for (unsigned long x = 0;;) {
        pthread_mutex_lock(&outer_lock); /* @LOCK */
        pthread_mutex_lock(&inner_lock);
        x = rebuild_index(x);
        pthread_mutex_unlock(&inner_lock);
        pthread_mutex_unlock(&outer_lock);
    }
    return unused;
}

int main(void)
{
    alarm(120);
    for (int n = 0; n < 3; n++)
        pthread_create(&(pthread_t){0}, NULL, worker, NULL);
    dprintf(1, "ready\n");
    pause();
}
