/* Stops a child inside each of several calls, which hstack does only by bad luck, and lets the call go on:
 * once untouched, and once after aarch64_restart_call. Prints whether the child noticed. */
#include "../../../src/arch/aarch64/aarch64.h"

#include <elf.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* The parent ends each wait, once it has let the child go. */
static int line[2];

static bool wait_in_epoll(void)
{
    struct epoll_event event = {.events = EPOLLIN};
    int fd = epoll_create1(0);
    epoll_ctl(fd, EPOLL_CTL_ADD, line[0], &event);
    return epoll_wait(fd, &event, 1, -1) == 1;
}

static bool wait_in_recv(void)
{
    setsockopt(line[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 100}, sizeof(struct timeval));
    return recv(line[0], &(char){0}, 1, 0) == 1;
}

static bool sleep_under_seccomp(void)
{
    struct sock_filter forbid_restart[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_restart_syscall, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
    };
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, forbid_restart});
    return usleep(900000) == 0;
}

static void await_sleep(pid_t child)
{
    char path[32], state = 0;
    snprintf(path, sizeof path, "/proc/%d/stat", child);
    while (state != 'S' && state != 'Z') {
        usleep(1000);
        FILE *stat = fopen(path, "r");
        if (fscanf(stat, "%*s %*s %c", &state) != 1)
            state = 'Z';
        fclose(stat);
    }
}

static const char *stop_inside(bool (*call)(void), bool restarts)
{
    socketpair(AF_UNIX, SOCK_STREAM, 0, line);
    pid_t child = fork();
    if (child == 0)
        _exit(!call());
    await_sleep(child);
    ptrace(PTRACE_SEIZE, child, 0, 0);
    ptrace(PTRACE_INTERRUPT, child, 0, 0);
    int status;
    waitpid(child, &status, 0);

    uint64_t user[PC + 2]; /* and the flags */
    struct iovec regset = {&user, sizeof user};
    struct snapshot snapshot = {0};
    ptrace(PTRACE_GETREGSET, child, NT_PRSTATUS, &regset);
    memcpy(snapshot.registers.values, &user, sizeof snapshot.registers.values);
    /* The child's code is where ours is. */
    aarch64_find_call((const uint8_t *)user[PC] - CALL_CONTEXT, 2 * CALL_CONTEXT, CALL_CONTEXT, &snapshot);
    if (restarts && snapshot.call.active) {
        aarch64_restart_call(&user, &snapshot.call, false);
        ptrace(PTRACE_SETREGSET, child, NT_PRSTATUS, &regset);
    }
    ptrace(PTRACE_DETACH, child, 0, 0);
    await_sleep(child);
    send(line[1], "", 1, 0);
    waitpid(child, &status, 0);
    return status ? "disturbed" : "unaware";
}

int main(void)
{
#define TRY(call) printf("%s %s %s\n", #call, stop_inside(call, false), stop_inside(call, true))
    TRY(wait_in_epoll);
    TRY(wait_in_recv);
    TRY(sleep_under_seccomp);
}
