/* Measures what a stack tool costs the process it looks at, from inside that process.
 *
 *   cc -D_GNU_SOURCE -O2 -g -pthread -o stall stall.c
 *   ./stall [-t IDLE_THREADS] [-b BIG_FRAMES] [-r RUNS] [-n] [-k] -- COMMAND ... {} ...
 *
 * The target has one thread that does nothing but read the clock, and IDLE_THREADS that wait on a
 * condition variable, all 20 calls deep. {} becomes its PID. The spinner has one CPU to itself and
 * the command gets the others, so a jump in the clock is a pause. Prints medians over RUNS:
 *
 *   wall_ms   the command's wall time          cpu_ms   its user + system time
 *   rss_kb    its peak memory                  wakeups  context switches of the idle threads
 *   pause_us  the spinner's longest pause      lost_pct its pauses, as a share of the wall time
 *
 * Timer ticks pause the spinner too: `sleep` for the same wall time gives the machine's own noise.
 * With -b the spinner is also below that many frames of 10 MB, which `ulimit -s` must allow.
 * With -n there is no target, and the command is measured alone, on every CPU.
 * With -k an exit status of 1 is no failure. */
#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { DEPTH = 20, BIG_FRAME_SIZE = 10 << 20, MAX_RUNS = 200, SHORTEST_PAUSE_NS = 1000 };
enum { WALL_MS, CPU_MS, RSS_KB, WAKEUPS, PAUSE_US, LOST_PCT, FIGURES };

static struct {
    atomic_int threads_ready;
    atomic_long longest_ns;
    atomic_long lost_ns;
} * shared;

static int may_fail;

static long now_ns(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1000000000L + t.tv_nsec;
}

static void spin(void)
{
    shared->threads_ready++;
    for (long last = now_ns(), now;; last = now) {
        now = now_ns();
        if (now - last < SHORTEST_PAUSE_NS)
            continue;
        shared->lost_ns += now - last;
        if (now - last > shared->longest_ns)
            shared->longest_ns = now - last;
    }
}

static void idle(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&lock);
    shared->threads_ready++;
    for (;;)
        pthread_cond_wait(&never, &lock);
}

__attribute__((noipa)) static int descend(int depth, void (*leaf)(void))
{
    volatile char frame[200];
    frame[0] = (char)depth;
    if (depth > 0)
        descend(depth - 1, leaf);
    else
        leaf();
    return frame[0];
}

__attribute__((noipa)) static int spin_below_big_frames(int count)
{
    char frame[BIG_FRAME_SIZE];
    explicit_bzero(frame, sizeof frame);
    return (count > 1 ? spin_below_big_frames(count - 1) : descend(DEPTH, spin)) + *(volatile char *)frame;
}

static void *idle_thread(void *unused)
{
    descend(DEPTH, idle);
    return unused;
}

/* Pins the caller to the last allowed CPU, or to all the others. */
static void pin_to_cpus(int last_only)
{
    cpu_set_t set;
    int last = CPU_SETSIZE - 1;
    sched_getaffinity(0, sizeof set, &set);
    if (CPU_COUNT(&set) < 2)
        errx(2, "needs two CPUs");
    while (!CPU_ISSET(last, &set))
        last--;
    if (last_only) {
        CPU_ZERO(&set);
        CPU_SET(last, &set);
    } else {
        CPU_CLR(last, &set);
    }
    sched_setaffinity(0, sizeof set, &set);
}

static pid_t start_target(int idle_threads, int big_frames)
{
    pid_t pid = fork();
    if (pid == 0) {
        pthread_t thread;
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
        for (int i = 0; i < idle_threads; i++)
            if (pthread_create(&thread, NULL, idle_thread, NULL))
                errx(2, "cannot start thread %d", i);
        pin_to_cpus(1);
        _exit(big_frames ? spin_below_big_frames(big_frames) : descend(DEPTH, spin));
    }
    while (shared->threads_ready <= idle_threads) {
        if (waitpid(pid, NULL, WNOHANG))
            errx(2, "the target did not start");
        usleep(1000);
    }
    usleep(50000);
    return pid;
}

static long idle_context_switches(pid_t pid)
{
    char path[320];
    long total = 0;
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *tasks = opendir(path);
    for (struct dirent *task; tasks && (task = readdir(tasks));) {
        long switches;
        if (atoi(task->d_name) == 0 || atoi(task->d_name) == pid)
            continue;
        snprintf(path, sizeof path, "/proc/%d/task/%s/schedstat", pid, task->d_name);
        FILE *file = fopen(path, "r");
        if (!file || fscanf(file, "%*s %*s %ld", &switches) != 1)
            errx(2, "cannot read %s", path);
        total += switches;
        fclose(file);
    }
    if (tasks)
        closedir(tasks);
    return total;
}

static int descending(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x < y) - (x > y);
}

static void run_once(char **command, pid_t target, double figures[FIGURES][MAX_RUNS], int run)
{
    struct rusage usage;
    int status;
    long switches = idle_context_switches(target), start = now_ns();
    shared->longest_ns = shared->lost_ns = 0;
    pid_t pid = fork();
    if (pid == 0) {
        dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
        execvp(command[0], command);
        err(127, "%s", command[0]);
    }
    wait4(pid, &status, 0, &usage);
    figures[WALL_MS][run] = (now_ns() - start) / 1e6;
    if (status != 0 && !(may_fail && WEXITSTATUS(status) == 1))
        errx(1, "%s failed (wait status %#x)", command[0], status);
    usleep(200);
    figures[PAUSE_US][run] = shared->longest_ns / 1e3;
    figures[LOST_PCT][run] = 100.0 * shared->lost_ns / (now_ns() - start);
    figures[WAKEUPS][run] = idle_context_switches(target) - switches;
    figures[RSS_KB][run] = usage.ru_maxrss;
    figures[CPU_MS][run] = (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1e3 +
                           (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e3;
}

int main(int argc, char **argv)
{
    static const char *names[FIGURES] = {"wall_ms", "cpu_ms", "rss_kb", "wakeups", "pause_us", "lost_pct"};
    static double figures[FIGURES][MAX_RUNS];
    int idle_threads = 0, big_frames = 0, runs = 9, alone = 0;
    for (int option; (option = getopt(argc, argv, "+t:b:r:nk")) != -1;) {
        if (option == '?')
            return 2;
        if (option == 'n' || option == 'k')
            *(option == 'n' ? &alone : &may_fail) = 1;
        else
            *(option == 't' ? &idle_threads : option == 'b' ? &big_frames : &runs) = atoi(optarg);
    }
    if (optind == argc || runs < 1 || runs > MAX_RUNS)
        errx(2, "usage: stall [-t IDLE_THREADS] [-b BIG_FRAMES] [-r RUNS] [-n] [-k] -- COMMAND ... {} ...");

    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        err(2, "mmap");
    pid_t target = alone ? 0 : start_target(idle_threads, big_frames);
    if (!alone)
        pin_to_cpus(0);
    char pid_text[16];
    snprintf(pid_text, sizeof pid_text, "%d", target);
    for (int i = optind; i < argc; i++)
        if (strcmp(argv[i], "{}") == 0)
            argv[i] = pid_text;

    for (int run = 0; run < runs; run++)
        run_once(argv + optind, target, figures, run);
    for (int i = 0; i < FIGURES; i++) {
        qsort(figures[i], runs, sizeof(double), descending);
        printf("%s=%.2f%c", names[i], figures[i][runs / 2], i + 1 < FIGURES ? ' ' : '\n');
    }
    return 0;
}
