/* Waits for a command to end, without looking at it. */
#include "hstack/source/unsampled_command.h"

#include "hstack/base/clock.h"
#include "hstack/os/child.h"
#include "hstack/os/procfs.h"

#include <signal.h>

struct unsampled_command {
    struct source source;
    pid_t pid;
};

/* SIGCHLD is blocked before the check, so an exit just before the wait still ends the wait at once. */
static struct error *advance(struct source *source, uint64_t until)
{
    pid_t pid = CONTAINER_OF(source, struct unsampled_command, source)->pid;
    sigset_t child, before;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child, &before);
    if (!child_has_ended(pid)) {
        uint64_t now = clock_now();
        struct timespec timeout = clock_timespec(until - MIN(until, now));
        sigtimedwait(&child, NULL, &timeout);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    source->finished = child_has_ended(pid);
    return NULL;
}

static void close_source(struct source *source)
{
    free(CONTAINER_OF(source, struct unsampled_command, source));
}

struct source *unsampled_command_open(struct profile *profile, pid_t pid)
{
    struct task_stat stat;
    const char *name = procfs_stat((struct task_id){pid, pid}, &stat) ? stat.name : "";
    profile_add_thread(profile, profile_add_process(profile, pid, name), pid, name);
    return &NEW(struct unsampled_command, {advance, close_source}, pid)->source;
}
