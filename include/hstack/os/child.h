/* Tells whether a child process has ended, without reaping it. */
#pragma once

#include <stdbool.h>
#include <sys/wait.h>

/* The child stays a zombie, so its figures in /proc can still be read. */
static inline bool child_has_ended(pid_t pid)
{
    siginfo_t info = {0};
    /* A ptrace stop that another of our threads has made is reported too. */
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 ||
           (info.si_pid && info.si_code != CLD_TRAPPED);
}
