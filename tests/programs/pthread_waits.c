/* Threads that wait on pthread objects in the ways whose layouts differ among C libraries. Each is named
 * after its function. It builds with musl, and with glibc from 2.12. */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#define WAITER static __attribute__((noinline, noipa)) void

pthread_mutex_t plain_lock = PTHREAD_MUTEX_INITIALIZER, news_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t checked_lock, robust_lock, joiner_lock, cycle_lock;
pthread_rwlock_t written = PTHREAD_RWLOCK_INITIALIZER, being_read = PTHREAD_RWLOCK_INITIALIZER;
pthread_rwlock_t cycle_table = PTHREAD_RWLOCK_INITIALIZER;
pthread_cond_t news = PTHREAD_COND_INITIALIZER;
pthread_barrier_t meeting;
sem_t tokens;

static pthread_barrier_t started;
static pthread_t first;

/* abort() follows each wait, so that none is a tail call. */
#define WAIT(call) (pthread_barrier_wait(&started), (call), abort())

WAITER joined(void)
{
    WAIT(pthread_mutex_lock(&joiner_lock));
}

WAITER joiner(void)
{
    pthread_mutex_lock(&joiner_lock);
    WAIT(pthread_join(first, NULL));
}

WAITER plain(void)
{
    WAIT(pthread_mutex_lock(&plain_lock));
}

WAITER checked(void)
{
    WAIT(pthread_mutex_lock(&checked_lock));
}

WAITER robust(void)
{
    WAIT(pthread_mutex_lock(&robust_lock));
}

WAITER reader(void)
{
    WAIT(pthread_rwlock_rdlock(&written));
}

WAITER writer(void)
{
    WAIT(pthread_rwlock_wrlock(&written));
}

WAITER after_readers(void)
{
    WAIT(pthread_rwlock_wrlock(&being_read));
}

WAITER table_holder(void)
{
    pthread_rwlock_wrlock(&cycle_table);
    WAIT(pthread_mutex_lock(&cycle_lock));
}

WAITER lock_holder(void)
{
    pthread_mutex_lock(&cycle_lock);
    WAIT(pthread_rwlock_rdlock(&cycle_table));
}

/* Before glibc 2.25, the second listener waits for the value 2, as for a mutex. */
WAITER listener(void)
{
    WAIT((pthread_mutex_lock(&news_lock), pthread_cond_wait(&news, &news_lock)));
}

WAITER semaphore(void)
{
    WAIT(sem_wait(&tokens));
}

WAITER barrier(void)
{
    WAIT(pthread_barrier_wait(&meeting));
}

#define KIND(name) \
    { \
#name, name \
    }
static const struct kind {
    const char *name;
    void (*wait)(void);
} kinds[] = {KIND(joined),   KIND(joiner),   KIND(plain),         KIND(checked),      KIND(robust),
             KIND(reader),   KIND(writer),   KIND(after_readers), KIND(table_holder), KIND(lock_holder),
             KIND(listener), KIND(listener), KIND(semaphore),     KIND(barrier)};

static void *run(void *argument)
{
    const struct kind *kind = argument;
    prctl(PR_SET_NAME, kind->name);
    kind->wait();
    abort();
}

int main(void)
{
    size_t count = sizeof kinds / sizeof *kinds;
    pthread_mutexattr_t attributes;
    alarm(120);
    prctl(PR_SET_NAME, "main");
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ERRORCHECK);
    pthread_mutex_init(&checked_lock, &attributes);
    pthread_mutex_init(&joiner_lock, &attributes);
    pthread_mutex_init(&cycle_lock, &attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&robust_lock, &attributes);
    pthread_mutex_lock(&plain_lock);
    pthread_mutex_lock(&checked_lock);
    pthread_mutex_lock(&robust_lock);
    pthread_rwlock_wrlock(&written);
    pthread_rwlock_rdlock(&being_read);
    sem_init(&tokens, 0, 0);
    pthread_barrier_init(&meeting, NULL, 2);
    pthread_barrier_init(&started, NULL, count + 1);
    for (size_t i = 0; i < count; i++)
        pthread_create(i ? &(pthread_t){0} : &first, NULL, run, (void *)&kinds[i]);
    pthread_barrier_wait(&started);
    dprintf(1, "ready\n");
    pause();
}
