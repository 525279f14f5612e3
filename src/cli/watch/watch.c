/* Starts each watcher, passes signals on, and works out the exit status. */
#include "watch.h"

#include "../command.h"
#include "../message.h"
#include "../process_state.h"
#include "../show.h"
#include "capture_file.h"
#include "hstack/os/child.h"
#include "watcher.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#define POLL_INTERVAL (100 * MILLISECOND)
/* A successor that failed is started again after this long. */
#define RETRY_INTERVAL (10 * SECOND)

struct supervisor {
    const struct options *options;
    struct watch_state *state;
    struct command command;
    pid_t watchers[2]; /* by the parity of their generation; 0 where there is none */
    uint64_t retry_at;
    bool is_ending;
    int status;
};

static struct error *start_watcher(struct supervisor *supervisor, unsigned generation)
{
    pid_t parent = getpid(), pid = fork();
    if (pid < 0)
        return error_from_errno("cannot start a watcher");
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        _exit(getppid() == parent ? watcher_run(supervisor->options, supervisor->state, generation)
                                  : EXIT_UNREAD);
    }
    supervisor->watchers[generation % 2] = pid;
    return NULL;
}

static void end_watchers(struct supervisor *supervisor)
{
    for (size_t i = 0; i < 2 && !supervisor->is_ending; i++)
        if (supervisor->watchers[i])
            kill(supervisor->watchers[i], SIGTERM);
    supervisor->is_ending = true;
}

/* The watch ends with its active watcher. */
static void collect_watcher(struct supervisor *supervisor, size_t parity)
{
    int status;
    if (!supervisor->watchers[parity] || waitpid(supervisor->watchers[parity], &status, WNOHANG) <= 0)
        return;
    supervisor->watchers[parity] = 0;
    if (WIFSIGNALED(status))
        message("a watcher was ended by signal %d", WTERMSIG(status));
    if (supervisor->state->active % 2 == parity) {
        supervisor->status = WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_UNREAD;
        end_watchers(supervisor);
    } else if (supervisor->state->wanted != supervisor->state->active) {
        supervisor->state->ready = supervisor->state->active;
        supervisor->retry_at = clock_now() + RETRY_INTERVAL;
    }
}

static void supervise(struct supervisor *supervisor)
{
    struct watch_state *state = supervisor->state;
    while (supervisor->watchers[0] || supervisor->watchers[1]) {
        clock_sleep_until(clock_now() + POLL_INTERVAL);
        if (interrupt_signal() || (supervisor->command.pid && child_has_ended(supervisor->command.pid)))
            end_watchers(supervisor);
        collect_watcher(supervisor, 0);
        collect_watcher(supervisor, 1);
        unsigned wanted = state->wanted;
        if (supervisor->is_ending || supervisor->watchers[wanted % 2] || clock_now() < supervisor->retry_at)
            continue;
        if (wanted == state->active)
            end_watchers(supervisor);
        else if (message_error(start_watcher(supervisor, wanted)))
            supervisor->retry_at = clock_now() + RETRY_INTERVAL;
    }
}

static struct error *start_command(struct supervisor *supervisor, struct options *options)
{
    struct error *error = command_prepare(&supervisor->command, options->command);
    if (!error && !options_select_processes(options)) {
        VECTOR_PUSH(&options->selection.pids, supervisor->command.pid);
        options->selection.children = true;
    }
    return error ?: command_start(&supervisor->command);
}

static struct error *begin(struct supervisor *supervisor, struct options *options)
{
    supervisor->state->deadline = options->duration ? clock_now() + options->duration : NEVER;
    options->selection.supervisor = getpid();
    VECTOR_FOR_EACH (name, &options->words)
        VECTOR_PUSH(&options->selection.names, *name);
    process_state_catch_interrupts(options->command);
    struct error *error = capture_file_check(options);
    if (!error && options->command)
        error = start_command(supervisor, options);
    return error ?: start_watcher(supervisor, 0);
}

int watch_run(struct options *options)
{
    options->format = options->format ?: format_default(true);
    if (message_error(show_check_destination(options)))
        return EXIT_USAGE;
    struct watch_state *state =
        mmap(NULL, sizeof *state, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (state == MAP_FAILED)
        xmalloc_failed(sizeof *state);
    struct supervisor supervisor = {options, state, .command.is_read_by_sibling = true};
    if (message_error(begin(&supervisor, options))) {
        supervisor.status = EXIT_UNREAD;
    } else {
        supervise(&supervisor);
        if (supervisor.state->has_begun && !supervisor.state->captures && !options->quiet)
            message("nothing was captured");
        supervisor.status = supervisor.status ?: supervisor.state->captures ? EXIT_SUCCESS : EXIT_UNREAD;
    }
    VECTOR_FREE(&options->selection.names);
    return (supervisor.command.pid ? command_wait(&supervisor.command) : 0) ?: supervisor.status;
}
