/* One thread spins in an inlined call, and the main one waits, through a tail call, to join it. An argument
 * names the spinning thread. */
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>

#define NOINLINE __attribute__((noinline))

/* Not static, so that the compiler makes no clones with other names. */
void spin(const char *password);
int await(pthread_t thread);
int hand_over(pthread_t thread);

static volatile int forever = 1, spinning;
static const char *volatile secret = "hunter2";

static inline __attribute__((always_inline)) void turn(void)
{
    /* clang-format off */
    while (forever) spinning = 1; /* @TURN */
    /* clang-format on */
}

NOINLINE void spin(const char *password)
{
    turn(); /* @SPIN */
    secret = password;
}

static void *work(void *name)
{
    prctl(PR_SET_NAME, name);
    spin(secret); /* @WORK */
    return NULL;
}

NOINLINE int await(pthread_t thread)
{
    return pthread_join(thread, NULL) != 0;
}

NOINLINE int hand_over(pthread_t thread)
{
    return await(thread);
}

int main(int count, char **arguments)
{
    pthread_t thread;
    pthread_create(&thread, NULL, work, count > 1 ? arguments[1] : "spinner");
    while (!spinning)
        sched_yield();
    puts("ready");
    fflush(stdout);
    return hand_over(thread) + forever;
}
