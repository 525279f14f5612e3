/* Work of known size. One job is PAGES page faults, NAPS sleeps and CALLS calls of getppid.
 *
 *   counted job       one job, then it ends
 *   counted brood     20 children, each with one tenth of a job's faults; none is waited for
 *   counted staged    at SIGUSR1, "early" does a job and stays; "late" is born, does one, prints its
 *                     context switches, sleeps and ends
 *   counted crowd N   N idle threads; at SIGUSR1, each makes CROWD_PAGES faults
 *   counted kernel    reads /dev/zero without end
 *   counted spin      computes without end
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGES = 10000, NAPS = 200, CALLS = 5000, CROWD_PAGES = 20 };

static pthread_barrier_t together;

static void fault(size_t count)
{
    size_t size = getpagesize();
    volatile char *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    while (count--) {
        *page = 1;
        madvise((void *)page, size, MADV_DONTNEED);
    }
}

static void job(void)
{
    fault(PAGES);
    for (int i = 0; i < NAPS; i++)
        usleep(500);
    for (int i = 0; i < CALLS; i++)
        getppid();
}

static void *early(void *in_crowd)
{
    pthread_setname_np(pthread_self(), in_crowd ? "crowd" : "early");
    pthread_barrier_wait(&together);
    pthread_barrier_wait(&together);
    if (in_crowd)
        fault(CROWD_PAGES);
    else
        job();
    pthread_barrier_wait(&together);
    pause();
    return NULL;
}

static void *late(void *unused)
{
    pthread_setname_np(pthread_self(), "late");
    job();
    struct rusage used;
    getrusage(RUSAGE_THREAD, &used);
    dprintf(1, "late %ld\n", used.ru_nvcsw + used.ru_nivcsw);
    usleep(300000);
    return unused;
}

static void stage(int threads, void *in_crowd)
{
    sigset_t go;
    sigemptyset(&go);
    sigaddset(&go, SIGUSR1);
    sigprocmask(SIG_BLOCK, &go, NULL);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 17);
    pthread_barrier_init(&together, NULL, threads + 1);
    pthread_t thread;
    for (int i = 0; i < threads; i++)
        pthread_create(&thread, &small, early, in_crowd);
    pthread_barrier_wait(&together);
    dprintf(1, "ready\n");

    sigwait(&go, &(int){0});
    pthread_barrier_wait(&together);
    if (!in_crowd) {
        pthread_create(&thread, NULL, late, NULL);
        pthread_join(thread, NULL);
    }
    pthread_barrier_wait(&together);
    dprintf(1, "done\n");
    pause();
}

static void brood(void)
{
    signal(SIGCHLD, SIG_IGN);
    for (int i = 0; i < 20; i++) {
        if (fork() == 0) {
            fault(PAGES / 10);
            _exit(0);
        }
        wait(NULL); /* fails once the child has gone, and learns nothing of it */
    }
}

int main(int count, char **arguments)
{
    static char buffer[1 << 20];
    const char *mode = count > 1 ? arguments[1] : "";
    alarm(100);
    if (strcmp(mode, "job") == 0) {
        job();
    } else if (strcmp(mode, "brood") == 0) {
        brood();
    } else if (strcmp(mode, "staged") == 0) {
        stage(1, NULL);
    } else if (strcmp(mode, "crowd") == 0) {
        stage((int)strtol(arguments[2], NULL, 10), "crowd");
    } else {
        int zeros = open("/dev/zero", O_RDONLY), spins = strcmp(mode, "spin") == 0;
        dprintf(1, "ready\n");
        while (spins || read(zeros, buffer, sizeof buffer) > 0) /* @spin */
            continue;
    }
}
