/* forbid NAME,... ERRNO COMMAND...: runs the command with these system calls failing, as under a container's
 * seccomp profile or on an old kernel. */
#include <err.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct call {
    const char *name;
    unsigned number;
    unsigned argument, flags; /* if there are flags, it fails only with one of them in this argument */
} calls[] = {
    {"perf_event_open", SYS_perf_event_open},
    {"ptrace", SYS_ptrace},
    {"process_vm_readv", SYS_process_vm_readv},
    {"openat2", SYS_openat2},
    {"statx", SYS_statx},
    {"memfd_create", SYS_memfd_create},
    {"sched_setattr", SYS_sched_setattr},
    {"sched_getattr", SYS_sched_getattr},
    {"clone3", SYS_clone3},
    {"close_range", SYS_close_range},
    {"faccessat2", SYS_faccessat2},
    {"getrandom", SYS_getrandom},
    {"kcmp", SYS_kcmp},
    {"pidfd_open", SYS_pidfd_open},
    {"renameat2", SYS_renameat2},
    {"rseq", SYS_rseq},
    {"setns", SYS_setns},
    {"waitid_all", SYS_waitid, 3, __WALL | __WNOTHREAD},
};

static void forbid(const struct call *call, unsigned error)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call->number, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[call->argument])),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, call->flags, 0, call->flags ? 1 : 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
              &(struct sock_fprog){sizeof filter / sizeof *filter, filter}))
        err(1, "seccomp");
}

static const struct call *call_named(const char *name)
{
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        if (strcmp(calls[i].name, name) == 0)
            return &calls[i];
    errx(2, "unknown call: %s", name);
}

int main(int argc, char **argv)
{
    if (argc <= 3)
        errx(2, "usage: forbid NAME,... ERRNO COMMAND...");
    for (const char *name; (name = strsep(&argv[1], ","));)
        forbid(call_named(name), strtoul(argv[2], NULL, 10));
    execvp(argv[3], argv + 3);
    err(127, "%s", argv[3]);
}
