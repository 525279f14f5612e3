/* with_pid ID COMMAND...: runs the command as the process with that id, and waits for it. Needs root. */
#include <err.h>
#include <linux/sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **arguments)
{
    if (count < 3)
        errx(2, "usage: with_pid ID COMMAND...");
    pid_t id = (pid_t)strtol(arguments[1], NULL, 10);
    struct clone_args request = {.exit_signal = SIGCHLD, .set_tid = (uintptr_t)&id, .set_tid_size = 1};
    long child = syscall(SYS_clone3, &request, sizeof request);
    if (child == 0)
        execv(arguments[2], arguments + 2);
    if (child <= 0)
        err(1, "%s", arguments[2]);
    return wait(NULL) < 0;
}
