/* One thread for each kind of wait, named after it. The main thread holds every lock. */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

pthread_mutex_t plain_lock = PTHREAD_MUTEX_INITIALIZER, robust_lock, inheriting_lock, *heap_lock;
pthread_mutex_t timed_lock = PTHREAD_MUTEX_INITIALIZER, main_waits_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
pthread_barrier_t meeting;
sem_t tokens;

static int pipe_ends[2], listener;
static pthread_t first;
static pthread_barrier_t started;

static void mutex(void)
{
    pthread_mutex_lock(&plain_lock);
}
static void robust(void)
{
    pthread_mutex_lock(&robust_lock);
}
static void inheriting(void)
{
    pthread_mutex_lock(&inheriting_lock);
}
static void heap(void)
{
    pthread_mutex_lock(heap_lock);
}
static void reader(void)
{
    pthread_rwlock_rdlock(&table_lock);
}
static void writer(void)
{
    pthread_rwlock_wrlock(&table_lock);
}
static void semaphore(void)
{
    sem_wait(&tokens);
}
static void barrier(void)
{
    pthread_barrier_wait(&meeting);
}
static void joiner(void)
{
    pthread_join(first, NULL);
}
static void piper(void)
{
    exit((int)read(pipe_ends[0], &(char){0}, 1));
}
static void acceptor(void)
{
    exit(accept(listener, NULL, NULL));
}
static void poller(void)
{
    exit(poll(&(struct pollfd){pipe_ends[0], POLLIN}, 1, -1));
}
static void opener(void)
{
    exit(open("fifo", O_RDONLY));
}

/* With the main thread it makes a cycle, but one that its timeout will break. */
static void timed(void)
{
    pthread_mutex_timedlock(&timed_lock, &(struct timespec){time(NULL) + 3600, 0});
}

#define KIND(name) \
    { \
#name, name \
    }
static const struct kind {
    const char *name;
    void (*wait)(void);
} kinds[] = {KIND(mutex),    KIND(robust),    KIND(inheriting), KIND(heap),   KIND(reader),
             KIND(writer),   KIND(semaphore), KIND(barrier),    KIND(joiner), KIND(piper),
             KIND(acceptor), KIND(poller),    KIND(opener),     KIND(timed)};

static void *run(void *argument)
{
    const struct kind *kind = argument;
    pthread_setname_np(pthread_self(), kind->name);
    if (kind->wait == timed)
        pthread_mutex_lock(&main_waits_lock);
    pthread_barrier_wait(&started);
    kind->wait();
    errx(1, "%s stopped waiting", kind->name);
}

static void take_locks(void)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&inheriting_lock, &attributes);
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&robust_lock, &attributes);
    heap_lock = calloc(1, sizeof(pthread_mutex_t));
    pthread_mutex_t *locks[] = {&plain_lock, &robust_lock, &inheriting_lock, heap_lock, &timed_lock};
    for (size_t i = 0; i < sizeof locks / sizeof *locks; i++)
        pthread_mutex_lock(locks[i]);
    pthread_rwlock_wrlock(&table_lock);
}

int main(void)
{
    size_t count = sizeof kinds / sizeof *kinds;
    struct sockaddr_in loopback = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    alarm(120);
    listener = socket(AF_INET, SOCK_STREAM, 0);
    if (pipe(pipe_ends) || mkfifo("fifo", 0600) ||
        bind(listener, (struct sockaddr *)&loopback, sizeof loopback) || listen(listener, 1))
        err(1, "setup");
    take_locks();
    sem_init(&tokens, 0, 0);
    pthread_barrier_init(&meeting, NULL, 2);
    pthread_barrier_init(&started, NULL, count + 1);
    for (size_t i = 0; i < count; i++)
        pthread_create(i ? &(pthread_t){0} : &first, NULL, run, (void *)&kinds[i]);
    pthread_barrier_wait(&started);
    dprintf(1, "ready\n");
    pthread_mutex_lock(&main_waits_lock);
}
