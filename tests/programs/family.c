/* An idle master forks two busy workers and, every 200 ms, a child that uses 100 ms of CPU time
 * and exits. Ends after 60 s, and the children die with the master.
 *
 *   gcc -D_GNU_SOURCE -O2 -g family.c -o family
 *
 * Right answer: the master alone uses almost no CPU. With its children, two lasting processes are
 * in serve, and five new ones a second are in short_job, where together they use half a CPU. So
 * the CPU time divides 80% to 20% on three or more free CPUs, and about 75% to 25% on two. Other
 * load takes mostly from serve.
 */
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

/* Not inlined, and not cloned under another name. */
#define DISTINCT __attribute__((noinline, noipa))

static volatile int forever = 1;

DISTINCT static unsigned long serve(unsigned long x)
{
    while (forever)
        x = x * x + 1;
    return x;
}

DISTINCT static unsigned long short_job(unsigned long x)
{
    while (clock() < CLOCKS_PER_SEC / 10)
        for (int n = 0; n < 200000; n++)
            x = x * x + 1;
    return x;
}

static void spawn(unsigned long (*job)(unsigned long))
{
    pid_t master = getpid(), child = fork();
    if (child < 0)
        err(1, "fork");
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() == master)
            job(0);
        _exit(0);
    }
}

int main(void)
{
    alarm(60);
    signal(SIGCHLD, SIG_IGN); /* children leave no zombies */
    spawn(serve);
    spawn(serve);
    dprintf(1, "ready\n");
    for (;;) {
        spawn(short_job);
        usleep(200000);
    }
}
