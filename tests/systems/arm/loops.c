/* Two threads run loops of known length: "short" 40,000,000 instructions, and "long" 120,000,000. With an
 * argument they first wait for SIGUSR1, and stay afterwards. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static pthread_barrier_t together;

static void *run(void *instructions)
{
    unsigned long turns = (unsigned long)instructions / 2;
    pthread_setname_np(pthread_self(), turns < 50000000 ? "short" : "long");
    pthread_barrier_wait(&together);
    pthread_barrier_wait(&together);
    __asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(turns) : : "cc");
    pthread_barrier_wait(&together);
    pause();
    return NULL;
}

int main(int count, char **arguments)
{
    sigset_t go;
    sigemptyset(&go);
    sigaddset(&go, SIGUSR1);
    sigprocmask(SIG_BLOCK, &go, NULL);
    pthread_barrier_init(&together, NULL, 3);
    pthread_create(&(pthread_t){0}, NULL, run, (void *)40000000);
    pthread_create(&(pthread_t){0}, NULL, run, (void *)120000000);
    pthread_barrier_wait(&together);
    if (count > 1) {
        dprintf(1, "ready\n");
        sigwait(&go, &(int){0});
    }
    pthread_barrier_wait(&together);
    pthread_barrier_wait(&together);
    if (count > 1) {
        dprintf(1, "done\n");
        pause();
    }
    (void)arguments;
}
