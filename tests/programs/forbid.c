/* forbid NAME ERRNO COMMAND...: runs the command with one system call failing, as under a container's seccomp
 * profile or on an old kernel. */
#include <err.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static const struct {
    const char *name;
    unsigned number;
} calls[] = {
    {"perf_event_open", SYS_perf_event_open},
    {"ptrace", SYS_ptrace},
    {"process_vm_readv", SYS_process_vm_readv},
    {"openat2", SYS_openat2},
    {"statx", SYS_statx},
    {"memfd_create", SYS_memfd_create},
    {"sched_setattr", SYS_sched_setattr},
};

static void forbid(unsigned number, unsigned error)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
              &(struct sock_fprog){sizeof filter / sizeof *filter, filter}))
        err(1, "seccomp");
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 3 && i < sizeof calls / sizeof *calls; i++) {
        if (strcmp(calls[i].name, argv[1]) != 0)
            continue;
        forbid(calls[i].number, strtoul(argv[2], NULL, 10));
        execvp(argv[3], argv + 3);
        err(127, "%s", argv[3]);
    }
    errx(2, "usage: forbid NAME ERRNO COMMAND...");
}
