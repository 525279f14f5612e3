/* An event loop with short jobs, which stalls for 300 ms on a signal: SIGUSR1 computes, SIGUSR2 sleeps, and
 * SIGHUP waits for a lock. `stalling COUNT` also makes that many stalls of random kinds, times and lengths.
 * Each prints its function, its start in milliseconds of Unix time, and its length. */
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <time.h>
#include <unistd.h>

#define SEPARATE __attribute__((noipa))

static volatile long sink;
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t lock_wanted, lock_taken;

static double milliseconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

SEPARATE static void serve(void)
{
    for (double end = milliseconds() + 0.5; milliseconds() < end;)
        sink++;
}

SEPARATE static void compact(double length)
{
    for (double end = milliseconds() + length; milliseconds() < end;) /* @compact */
        ;
    sink++;
}

SEPARATE static void look_up(double length)
{
    sink = usleep((useconds_t)(length * 1e3)); /* @look_up */
}

SEPARATE static void update(double length)
{
    sink = (long)length;
    sem_post(&lock_wanted);
    sem_wait(&lock_taken);
    pthread_mutex_lock(&table_lock); /* @update */
    sink = pthread_mutex_unlock(&table_lock);
}

SEPARATE static void *save_table(void *unused)
{
    while (sem_wait(&lock_wanted) == 0) {
        pthread_mutex_lock(&table_lock);
        sem_post(&lock_taken);
        usleep(300000); /* @save_table */
        pthread_mutex_unlock(&table_lock);
    }
    return unused;
}

SEPARATE static void stall(int kind, double length)
{
    double start = milliseconds();
    (kind == SIGUSR1 ? compact : kind == SIGUSR2 ? look_up : update)(length);
    const char *name = kind == SIGUSR1 ? "compact" : kind == SIGUSR2 ? "look_up" : "update";
    printf("%s %.0f %.0f\n", name, start, milliseconds() - start);
}

int main(int count, char **arguments)
{
    long left = count > 1 ? strtol(arguments[1], NULL, 10) : -1;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigaddset(&signals, SIGUSR2);
    sigaddset(&signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    struct pollfd requests = {signalfd(-1, &signals, 0), POLLIN, 0};
    sem_init(&lock_wanted, 0, 0);
    sem_init(&lock_taken, 0, 0);
    pthread_create(&(pthread_t){0}, NULL, save_table, NULL);
    srand48(getpid());
    setlinebuf(stdout);
    puts("ready");

    for (double next = milliseconds() + 1000; left || milliseconds() < next; serve()) {
        struct signalfd_siginfo request;
        struct timespec pause = {0, count > 1 ? 200000 : 3000000};
        if (ppoll(&requests, 1, &pause, NULL) > 0 && read(requests.fd, &request, sizeof request) > 0)
            stall((int)request.ssi_signo, 300);
        if (left > 0 && milliseconds() >= next) {
            stall(drand48() < 0.5 ? SIGUSR1 : SIGUSR2, 100 + 200 * drand48());
            next = milliseconds() + 100 + 400 * drand48();
            left--;
        }
    }
    return 0;
}
