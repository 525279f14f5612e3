/* Forks the command, lets it exec once counters are attached, and waits for it. */
#include "command.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/os/child.h"
#include "process_state.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { CANNOT_EXECUTE = 126, NOT_FOUND = 127 };

/* A signal to hstack may have gone to its whole process group, so the command gets this long to exit. */
#define GRACE SECOND

static _Noreturn void exec_when_told(char **arguments, int start_socket)
{
    char go;
    process_state_restore();
    if (TEMP_FAILURE_RETRY(read(start_socket, &go, 1)) != 1)
        _exit(EXIT_FAILURE);
    execvp(arguments[0], arguments);
    int code = errno;
    send(start_socket, &code, sizeof code, MSG_NOSIGNAL);
    _exit(code == ENOENT ? NOT_FOUND : CANNOT_EXECUTE);
}

struct error *command_prepare(struct command *command, char **arguments)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return error_from_errno("cannot start %s", arguments[0]);
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    pid_t pid = fork();
    if (pid < 0)
        return error_from_errno("cannot start %s", arguments[0]);
    if (pid == 0) {
        close(ours);
        /* Yama lets only a process's ancestors read it. */
        if (command->is_read_by_sibling)
            prctl(PR_SET_PTRACER, getppid());
        exec_when_told(arguments, theirs);
    }
    *command = (struct command){arguments, pid, take_fd(&ours)};
    return NULL;
}

struct error *command_start(struct command *command)
{
    AUTO_CLOSE int start_socket = take_fd(&command->start_socket);
    int code;
    send(start_socket, "", 1, MSG_NOSIGNAL);
    if (TEMP_FAILURE_RETRY(read(start_socket, &code, sizeof code)) != sizeof code)
        return NULL;
    bool was_searched = code == ENOENT && !strchr(command->arguments[0], '/');
    return error_new(code, "cannot run %s: %s", command->arguments[0],
                     was_searched ? "command not found" : strerror(code));
}

int command_wait(struct command *command)
{
    guard_close(&command->start_socket);
    command->start_socket = -1;
    for (uint64_t give_up_at = NEVER; !child_has_ended(command->pid);
         clock_sleep_until(clock_now() + GRACE / 20)) {
        if (interrupt_signal() && !interrupt_is_shared())
            give_up_at = give_up_at == NEVER ? clock_now() + GRACE : give_up_at;
        if (clock_now() > give_up_at)
            return EXIT_BY_SIGNAL + interrupt_signal();
    }
    int status = 0;
    waitpid(command->pid, &status, 0);
    command->pid = 0;
    return WIFSIGNALED(status) ? EXIT_BY_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
}
