/* Runs under a seccomp filter that kills it for restart_syscall, which a stop in a timed sleep leads to. One
 * thread sleeps below alloca, where only a stop would show its callers; one takes short naps between work. */
#include <alloca.h>
#include <err.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static volatile int size = sizeof(struct timespec), dozing;

__attribute__((noipa)) static void *doze(void *unused)
{
    struct timespec *long_time = alloca(size);
    *long_time = (struct timespec){120, 0};
    dozing = 1;
    nanosleep(long_time, NULL);
    return unused;
}

int main(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_restart_syscall, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    alarm(120);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
              &(struct sock_fprog){sizeof filter / sizeof *filter, filter}))
        err(1, "seccomp");
    pthread_create(&(pthread_t){0}, NULL, doze, NULL);
    while (!dozing)
        usleep(1000);
    dprintf(1, "ready\n");
    for (;;) {
        for (volatile int n = 0; n < 30000;)
            n++;
        if (nanosleep(&(struct timespec){0, 1000}, NULL))
            dprintf(1, "harmed: nanosleep failed\n");
    }
}
