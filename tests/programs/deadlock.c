/* Two threads take two mutexes in opposite orders, and two more wait nearby. Each thread is in
 * the function of its own name. Ends after 60 s.
 *
 *   gcc -D_GNU_SOURCE -O2 -g -pthread deadlock.c -o deadlock
 *
 * Right answer: there is one deadlock, of exactly two threads.
 *   left       holds accounts_lock and waits for ledger_lock
 *   right      holds ledger_lock and waits for accounts_lock
 *   bystander  waits for accounts_lock: stuck behind left, but not part of the cycle
 *   listener   waits on the condition variable news, which nobody holds: no deadlock
 */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

/* Not inlined, and not cloned under another name. */
#define DISTINCT __attribute__((noinline, noipa))

pthread_mutex_t accounts_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t news_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t news = PTHREAD_COND_INITIALIZER;

static pthread_barrier_t first_locks_held;
static _Atomic pid_t tids[4];

/* The next time that this thread sleeps after this call, it is for good. */
static void line_up(const char *name, _Atomic pid_t *tid)
{
    pthread_setname_np(pthread_self(), name);
    pthread_barrier_wait(&first_locks_held);
    *tid = gettid();
}

DISTINCT static void *left(void *tid)
{
    pthread_mutex_lock(&accounts_lock);
    line_up("left", tid);
    pthread_mutex_lock(&ledger_lock); /* @LEFT */
    return NULL;
}

DISTINCT static void *right(void *tid)
{
    pthread_mutex_lock(&ledger_lock);
    line_up("right", tid);
    pthread_mutex_lock(&accounts_lock); /* @RIGHT */
    return NULL;
}

DISTINCT static void *bystander(void *tid)
{
    line_up("bystander", tid);
    pthread_mutex_lock(&accounts_lock); /* @BYSTANDER */
    return NULL;
}

DISTINCT static void *listener(void *tid)
{
    pthread_mutex_lock(&news_lock);
    line_up("listener", tid);
    for (;;)
        pthread_cond_wait(&news, &news_lock); /* @LISTENER */
    return NULL;
}

static char state_of(pid_t tid)
{
    char path[64], state;
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", tid);
    FILE *stat = fopen(path, "r");
    if (!stat || fscanf(stat, "%*d (%*[^)]) %c", &state) != 1)
        err(1, "%s", path);
    fclose(stat);
    return state;
}

int main(void)
{
    void *(*threads[])(void *) = {left, right, bystander, listener};
    alarm(60);
    pthread_barrier_init(&first_locks_held, NULL, 4);
    for (int n = 0; n < 4; n++)
        pthread_create(&(pthread_t){0}, NULL, threads[n], (void *)&tids[n]);
    for (int n = 0; n < 4; n++)
        while (!tids[n] || state_of(tids[n]) != 'S')
            usleep(1000);
    dprintf(1, "ready\n");
    pause();
}
