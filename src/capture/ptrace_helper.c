#include "ptrace_stop.h"

#include "hstack/base/cleanup.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

struct ptrace_helper {
    bool as_thread;
    struct hold_exchange *exchange; /* NULL until the first request */
    size_t size;
    int line[2]; /* hstack's end, and the holder's: a byte asks, a byte answers */
    pid_t child;
    pthread_t thread;
};

static void *serve(void *argument)
{
    struct ptrace_helper *holder = argument;
    char byte;
    hold_prepare(holder->exchange);
    while (read(holder->line[1], &byte, 1) == 1) {
        hold_thread(holder->exchange);
        bool must_exit = holder->exchange->result.status == HOLD_TIMED_OUT;
        if (send(holder->line[1], &byte, 1, MSG_NOSIGNAL) != 1 || must_exit)
            break;
    }
    return NULL;
}

static bool launch(struct ptrace_helper *holder)
{
    if (holder->as_thread)
        return pthread_create(&holder->thread, NULL, serve, holder) == 0;
    holder->child = fork();
    if (holder->child == 0) {
        setpgid(0, 0);
        signal(SIGCHLD, SIG_DFL);
        close(holder->line[0]);
        serve(holder);
        _exit(0);
    }
    close(take_fd(&holder->line[1]));
    return holder->child > 0;
}

static void release(struct ptrace_helper *holder)
{
    guard_close(&holder->line[0]);
    guard_close(&holder->line[1]);
    munmap(TAKE(holder->exchange), holder->size);
}

static bool start(struct ptrace_helper *holder, size_t size)
{
    struct hold_exchange *shared =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (!shared || shared == MAP_FAILED)
        return false;
    shared->buffer = (uint8_t *)(shared + 1);
    *holder = (struct ptrace_helper){holder->as_thread, shared, size, {-1, -1}};

    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, holder->line) == 0 && launch(holder);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!started)
        release(holder);
    return started;
}

static void stop(struct ptrace_helper *holder)
{
    if (!holder->exchange)
        return;
    shutdown(holder->line[0], SHUT_RDWR);
    if (holder->as_thread)
        pthread_join(holder->thread, NULL);
    else
        TEMP_FAILURE_RETRY(waitpid(holder->child, NULL, 0));
    release(holder);
}

struct ptrace_helper *ptrace_helper_new(bool as_thread)
{
    return NEW(struct ptrace_helper, .as_thread = as_thread);
}

void ptrace_helper_free(struct ptrace_helper *holder)
{
    if (holder)
        stop(holder);
    free(holder);
}

static bool ask(struct ptrace_helper *holder)
{
    /* A thread of hstack's would be suspended with it, in the midst of a stop. */
    sigset_t all, before;
    sigfillset(&all);
    if (holder->as_thread)
        pthread_sigmask(SIG_SETMASK, &all, &before);
    char byte = 0;
    bool answered = send(holder->line[0], &byte, 1, MSG_NOSIGNAL) == 1 &&
                    TEMP_FAILURE_RETRY(read(holder->line[0], &byte, 1)) == 1;
    if (holder->as_thread)
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    return answered;
}

const struct hold_result *ptrace_helper_copy(struct ptrace_helper *holder, const struct hold_request *request,
                                             const struct maps *maps)
{
    static const struct hold_result refused = {HOLD_REFUSED}, timed_out = {HOLD_TIMED_OUT};
    size_t mappings_size = maps->list.count * sizeof(struct address_span);
    size_t size =
        roundup(sizeof(struct hold_exchange) + stack_plan_size(&request->plan) + mappings_size, 4096);
    if (size > holder->size)
        stop(holder);
    if (!holder->exchange && !start(holder, 2 * size))
        return &refused;

    struct hold_exchange *exchange = holder->exchange;
    exchange->request = *request;
    exchange->mappings = (struct address_span *)((uint8_t *)exchange + holder->size - mappings_size);
    exchange->mapping_count = 0;
    VECTOR_FOR_EACH (mapping, &maps->list)
        exchange->mappings[exchange->mapping_count++] = (struct address_span){mapping->start, mapping->end};
    if (ask(holder) && exchange->result.status != HOLD_TIMED_OUT)
        return &exchange->result;
    stop(holder);
    return &timed_out;
}
