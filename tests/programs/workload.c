/* Kinds of work that are hard to sample. Each measures the CPU time of its own functions, and keeps the
 * totals in the file ./totals.
 *
 *     workload pool THREADS MICROSECONDS   jobs of that length for a pool of threads that is about half busy
 *     workload crowd THREADS               threads that never sleep
 *     workload requests MICROSECONDS       a server that sleeps between requests; its client is a child
 *     workload threads MICROSECONDS        a new thread for every other job
 *     workload processes MICROSECONDS      a new process for every other job
 *     workload lockstep MICROSECONDS       the same work at the same moment of every such period
 *     workload split                       three functions, 6:3:1, in rounds of random length
 *     workload calls                       microseconds of arithmetic and of system calls, in turns
 *
 *     workload measure MILLISECONDS
 *
 * The last writes to ./measured how the totals of a running workload grow in that time, as lines of NAME
 * VALUE: `elapsed`, `cpu` and each function in microseconds, and `replies` as a count. */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NOIPA __attribute__((noipa))
#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { MICROSECOND = 1000, MILLISECOND = 1000000, SECOND = 1000000000, LIFETIME_IN_SECONDS = 60 };

/* Each of these functions spins for a given time. */
#define JOBS(X) \
    X(job) \
    X(parse) \
    X(execute) X(reply) X(short_job) X(long_job) X(tick_work) X(other_work) X(heavy) X(medium) X(light)
#define FUNCTIONS(X) JOBS(X) X(compute) X(call_kernel)

#define INDEX(name) in_##name,
enum { FUNCTIONS(INDEX) FUNCTION_COUNT };

static struct totals {
    pid_t pid;
    atomic_long children_cpu, replies;
    atomic_long cpu[FUNCTION_COUNT];
} * totals;

static long thread_count, length;

static long read_clock(clockid_t clock)
{
    struct timespec time;
    if (clock_gettime(clock, &time))
        err(1, "clock_gettime");
    return time.tv_sec * SECOND + time.tv_nsec;
}

static long now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

static void sleep_for(long time)
{
    nanosleep(&(struct timespec){time / SECOND, time % SECOND}, NULL);
}

static void spin_for(long time)
{
    for (long end = now() + time; now() < end;)
        continue;
}

/* A reading of this clock is a system call. One lies between the first two values, and two outside them. */
#define DEFINE_JOB(name) \
    NOIPA static void name(long time) \
    { \
        long start = read_clock(CLOCK_THREAD_CPUTIME_ID); \
        spin_for(time); \
        long end = read_clock(CLOCK_THREAD_CPUTIME_ID); \
        totals->cpu[in_##name] += end - start + 2 * (read_clock(CLOCK_THREAD_CPUTIME_ID) - end); \
    }
JOBS(DEFINE_JOB)

static pthread_t start_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, function, argument))
        errx(1, "cannot start a thread");
    return thread;
}

static void say_ready(void)
{
    dprintf(STDOUT_FILENO, "ready\n");
}

static void *take_jobs(void *queue)
{
    for (;;)
        if (sem_wait(queue) == 0)
            job(length);
    return NULL;
}

static void run_pool(void)
{
    static sem_t queue;
    sem_init(&queue, 0, 0);
    for (long i = 0; i < thread_count; i++)
        start_thread(take_jobs, &queue);
    for (say_ready();; sleep_for(2 * length))
        sem_post(&queue);
}

static void *stay_busy(void *started)
{
    for (pthread_barrier_wait(started);;)
        job(MILLISECOND);
    return NULL;
}

static void run_crowd(void)
{
    static pthread_barrier_t started;
    pthread_barrier_init(&started, NULL, thread_count + 1);
    for (long i = 0; i < thread_count; i++)
        start_thread(stay_busy, &started);
    pthread_barrier_wait(&started);
    for (say_ready();;)
        pause();
}

static void run_requests(void)
{
    int sockets[2];
    char byte = 0;
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, sockets))
        err(1, "socketpair");
    if (fork() == 0) {
        close(sockets[0]);
        while (write(sockets[1], &byte, 1) == 1 && read(sockets[1], &byte, 1) == 1)
            spin_for(length);
        _exit(0);
    }
    for (say_ready(); read(sockets[0], &byte, 1) == 1; totals->replies++) {
        parse(length / 4);
        execute(length / 2);
        reply(length / 4);
        if (write(sockets[0], &byte, 1) != 1)
            break;
    }
    err(1, "the request loop has ended");
}

static void *do_short_job(void *unused)
{
    short_job(length);
    return unused;
}

static void run_threads(void)
{
    for (say_ready();; long_job(length))
        pthread_join(start_thread(do_short_job, NULL), NULL);
}

static long nanoseconds_of(struct timeval time)
{
    return time.tv_sec * SECOND + time.tv_usec * MICROSECOND;
}

static void run_processes(void)
{
    for (say_ready();; long_job(length)) {
        if (fork() == 0) {
            short_job(length);
            _exit(0);
        }
        struct rusage usage;
        if (wait3(NULL, 0, &usage) < 0)
            err(1, "wait3");
        totals->children_cpu += nanoseconds_of(usage.ru_utime) + nanoseconds_of(usage.ru_stime);
    }
}

static void run_lockstep(void)
{
    for (say_ready();;) {
        long phase = now() % length;
        if (phase < length / 5)
            tick_work(length / 5 - phase);
        else
            other_work(length - phase);
    }
}

static void run_split(void)
{
    for (say_ready();;) {
        long tenth = (50 + random() % 100) * MICROSECOND;
        heavy(6 * tenth);
        medium(3 * tenth);
        light(tenth);
    }
}

/* These two return the time at which they end. */
NOIPA static long compute(void)
{
    spin_for(2L * MICROSECOND);
    return now();
}

NOIPA static long call_kernel(void)
{
    for (int i = 0; i < 4; i++)
        getppid();
    return now();
}

/* Reading the CPU clock is a system call too. So it is read once for many rounds, and its time is divided as
 * the wall time of the rounds that nothing interrupted. */
static void run_calls(void)
{
    enum { ROUNDS = 1000, LONGEST_STEP = 10 * MICROSECOND };
    for (say_ready();;) {
        long cpu = read_clock(CLOCK_THREAD_CPUTIME_ID), computing = 0, calling = 0;
        for (long round = 0, start = now(); round < ROUNDS; round++) {
            long middle = compute(), end = call_kernel();
            if (middle - start < LONGEST_STEP && end - middle < LONGEST_STEP) {
                computing += middle - start;
                calling += end - middle;
            }
            start = end;
        }
        cpu = read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu;
        if (computing + calling == 0)
            errx(1, "system calls are too slow to be told from interruptions");
        totals->cpu[in_compute] += cpu * computing / (computing + calling);
        totals->cpu[in_call_kernel] += cpu * calling / (computing + calling);
    }
}

static void measure(long time)
{
#define NAME(name) #name,
    static const char *const names[] = {FUNCTIONS(NAME)};
    clockid_t process_clock;
    FILE *out = fopen("measured", "w");
    if (!out || clock_getcpuclockid(totals->pid, &process_clock))
        errx(1, "cannot measure the workload");

    struct totals before = *totals;
    long start = now(), cpu = read_clock(process_clock);
    sleep_for(time);
    struct totals after = *totals;
    cpu = read_clock(process_clock) - cpu + after.children_cpu - before.children_cpu;

    fprintf(out, "elapsed %ld\ncpu %ld\n", (now() - start) / MICROSECOND, cpu / MICROSECOND);
    if (after.replies)
        fprintf(out, "replies %ld\n", after.replies - before.replies);
    for (size_t i = 0; i < COUNT(names); i++)
        if (after.cpu[i])
            fprintf(out, "%s %ld\n", names[i], (after.cpu[i] - before.cpu[i]) / MICROSECOND);
    fclose(out);
}

static void map_totals(int flags)
{
    int fd = open("totals", O_RDWR | flags, 0644);
    if (fd < 0 || ftruncate(fd, sizeof *totals))
        err(1, "totals");
    totals = mmap(NULL, sizeof *totals, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (totals == MAP_FAILED)
        err(1, "mmap");
    close(fd);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } kinds[] = {{"pool", run_pool},       {"crowd", run_crowd},         {"requests", run_requests},
                 {"threads", run_threads}, {"processes", run_processes}, {"lockstep", run_lockstep},
                 {"split", run_split},     {"calls", run_calls}};
    if (argc == 3 && strcmp(argv[1], "measure") == 0) {
        map_totals(0);
        measure(atol(argv[2]) * MILLISECOND);
        return 0;
    }
    for (size_t i = 0; argc > 1 && i < COUNT(kinds); i++) {
        if (strcmp(argv[1], kinds[i].name) != 0)
            continue;
        thread_count = argc > 2 ? atol(argv[2]) : 0;
        length = atol(argv[argc - 1]) * MICROSECOND;
        unlink("totals");
        unlink("measured");
        map_totals(O_CREAT);
        totals->pid = getpid();
        alarm(LIFETIME_IN_SECONDS);
        kinds[i].run();
    }
    errx(2, "usage: see workload.c");
}
