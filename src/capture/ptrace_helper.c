/* Starts the helpers that make ptrace stops, and passes them their requests. */
#include "displaced.h"
#include "ptrace_stop.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

/* A seized thread needs its turn on the CPU to stop, and keeps its helper until then. */
enum { MOST_ON_ONE_CPU = 8, MOST_HELPERS = 64 };

/* After this many seconds a helper gives up on a thread that stays in the kernel. */
enum { LONGEST_STOP = 10 };

/* At the end of a run, helpers have this long to exit, so that they leave no zombie. */
#define EXIT_WAIT (50 * MILLISECOND)

/* Shared with the helper. The stack's copy follows it, and the mappings lie at the end. */
struct exchange {
    struct stop_request request;
    struct stop_candidate candidates[MOST_CANDIDATES];
    atomic_bool is_withdrawn[MOST_CANDIDATES];
    struct mapping_spans mappings[MOST_CANDIDATES];
    struct heap_plan heap_plans[MOST_CANDIDATES];
    uint64_t heap_copy[HEAP_COPY_SIZE / sizeof(uint64_t)];
    struct stop_result result;
    bool wants_answer, is_thread;
    atomic_bool is_done, has_exited;
    atomic_int *cut_tid; /* shared by all helpers */
    pid_t tid;
    int socket; /* the helper's end: a byte asks, and a byte answers */
};

enum helper_state { HELPER_IDLE, HELPER_SENT, HELPER_ABANDONED };

struct ptrace_helper {
    struct exchange *exchange;
    size_t buffer_size;
    int socket, cpu;
    pid_t child;
    pthread_t thread;
    enum helper_state state;
};

struct ptrace_helpers {
    bool as_threads;
    atomic_int
        *cut_tid; /* the last thread whose call a stop may have cut; requests for it may be under way */
    VECTOR(struct ptrace_helper) list;
};

/* The verdict that allowed the stop can be some milliseconds old. */
static bool may_stop(const struct exchange *exchange, const struct stop_candidate *candidate,
                     struct displaced_finder *finder)
{
    const struct stop_request *request = &exchange->request;
    if (request->may_harm)
        return true;
    if (candidate->premise.is_set &&
        !stop_premise_holds(&candidate->premise, displaced_files(finder, candidate->task)))
        return false;
    /* Another CPU may have taken the thread meanwhile. */
    if (request->cpu != ANY_CPU &&
        (displaced_has_run(finder, candidate->task) || candidate->task.tid == *exchange->cut_tid))
        return false;
    return !exchange->is_withdrawn[candidate - request->candidates];
}

/* False if the helper has to exit. */
static bool carry_out(struct exchange *exchange, struct displaced_finder *finder)
{
    const struct stop_request *request = &exchange->request;
    struct stop_result *result = &exchange->result;
    *result =
        (struct stop_result){.status = STOP_NOT_RUNNING, .cpu = request->cpu, .moment = request->moment};
    const struct stop_candidate *candidate =
        request->cpu == ANY_CPU ? request->candidates : displaced_find(finder, request, &result->status);
    if (candidate && candidate->is_not_stopped) {
        displaced_copy_heap(finder, candidate, exchange->heap_copy, result);
        return true;
    }
    if (!candidate || !may_stop(exchange, candidate, finder))
        return true;
    if (!exchange->is_thread)
        alarm(LONGEST_STOP);
    struct stop_target target = {candidate, exchange->mappings[candidate - request->candidates],
                                 (uint8_t *)(exchange + 1), exchange->heap_copy};
    bool is_released = ptrace_stop(request, &target, result);
    if (!exchange->is_thread)
        alarm(0);
    if (result->repair == REPAIR_IMPOSSIBLE)
        *exchange->cut_tid = candidate->task.tid;
    return is_released;
}

static void *serve(void *argument)
{
    struct exchange *exchange = argument;
    struct displaced_finder finder = {0};
    AUTO_CLOSE int socket = exchange->socket;
    exchange->tid = gettid();
    clock_wake_promptly();
    ptrace_stop_prepare((uint8_t *)(exchange + 1));
    for (char byte; !exchange->has_exited && read(socket, &byte, 1) == 1;) {
        bool wants_answer = exchange->wants_answer;
        exchange->has_exited = !carry_out(exchange, &finder);
        exchange->is_done = true;
        if (wants_answer)
            send(socket, &byte, 1, MSG_NOSIGNAL);
    }
    displaced_finder_free(&finder);
    return NULL;
}

static _Noreturn void become_helper(struct exchange *exchange)
{
    /* It may outlive hstack, and must then keep no pipe open and no perf event going. */
    exchange->socket = dup2(exchange->socket, 0);
    closefrom(1);
    setpgid(0, 0);
    signal(SIGCHLD, SIG_DFL);
    signal(SIGALRM, SIG_DFL);
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    pthread_sigmask(SIG_UNBLOCK, &alarm, NULL);
    serve(exchange);
    _exit(0);
}

static bool launch(struct ptrace_helper *helper, int its_socket)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    struct exchange *exchange = helper->exchange;
    exchange->socket = its_socket;
    if (!exchange->is_thread && (helper->child = fork()) == 0)
        become_helper(exchange);
    bool started =
        exchange->is_thread ? pthread_create(&helper->thread, NULL, serve, exchange) == 0 : helper->child > 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!exchange->is_thread || !started)
        close(its_socket);
    return started;
}

static void *map_shared(size_t size)
{
    void *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

static struct ptrace_helper *add_helper(struct ptrace_helpers *helpers, int cpu, size_t buffer_size)
{
    struct ptrace_helper helper = {.buffer_size = buffer_size, .cpu = cpu};
    if (!helpers->cut_tid)
        helpers->cut_tid = map_shared(sizeof *helpers->cut_tid);
    helper.exchange = helpers->cut_tid ? map_shared(sizeof(struct exchange) + buffer_size) : NULL;
    if (!helper.exchange)
        return NULL;
    helper.exchange->cut_tid = helpers->cut_tid;
    helper.exchange->is_thread = helpers->as_threads;
    int ends[2] = {-1, -1};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 && launch(&helper, ends[1])) {
        helper.socket = ends[0];
        return VECTOR_PUSH(&helpers->list, helper);
    }
    guard_close(&ends[0]);
    munmap(helper.exchange, sizeof(struct exchange) + buffer_size);
    return NULL;
}

/* 1 for an answer, 0 once the helper has exited, and -1 at the deadline. */
static ssize_t await_byte(const struct ptrace_helper *helper, uint64_t deadline)
{
    for (uint64_t now = clock_now();; now = clock_now()) {
        struct timespec timeout = clock_timespec(deadline - MIN(now, deadline));
        int ready = ppoll(&(struct pollfd){helper->socket, POLLIN}, 1, &timeout, NULL);
        if (ready >= 0)
            return ready ? read(helper->socket, &(char){0}, 1) > 0 : -1;
    }
}

/* One that is still busy at the deadline is left to finish by itself. */
static void remove_helper(struct ptrace_helpers *helpers, struct ptrace_helper *helper, uint64_t deadline)
{
    shutdown(helper->socket, SHUT_WR);
    ssize_t answer;
    while ((answer = await_byte(helper, deadline)) > 0)
        continue;
    bool is_thread = helper->exchange->is_thread, has_exited = answer == 0;
    if (is_thread && has_exited)
        pthread_join(helper->thread, NULL);
    else if (is_thread)
        pthread_detach(helper->thread);
    else if (has_exited)
        TEMP_FAILURE_RETRY(waitpid(helper->child, NULL, 0));
    if (has_exited || !is_thread)
        munmap(helper->exchange, sizeof(struct exchange) + helper->buffer_size);
    close(helper->socket);
    *helper = helpers->list.items[--helpers->list.count];
}

/* A walk in place has to find the code. Any other copy needs only the end of its stack. */
static size_t mappings_needed(const struct stop_candidate *candidate)
{
    const struct stack_plan *plan = &candidate->plan;
    return plan->reach || plan->has_huge_frame || plan->others[0].end ? candidate->maps->list.count : 0;
}

static size_t size_needed(const struct stop_request *request)
{
    size_t copy = 0, mappings = 0;
    for (size_t i = 0; i < request->count; i++) {
        copy = MAX(copy, stack_plan_size(&request->candidates[i].plan));
        mappings += mappings_needed(&request->candidates[i]);
    }
    return roundup(copy + mappings * sizeof(struct address_span), 4096);
}

static void share_candidates(struct ptrace_helper *helper, const struct stop_request *request)
{
    struct exchange *exchange = helper->exchange;
    struct address_span *spans = (struct address_span *)((uint8_t *)(exchange + 1) + helper->buffer_size);
    exchange->request = *request;
    exchange->request.candidates = exchange->candidates;
    for (size_t i = 0; i < request->count; i++) {
        struct stop_candidate *candidate = &exchange->candidates[i];
        *candidate = request->candidates[i];
        exchange->is_withdrawn[i] = false;
        if (candidate->heap)
            candidate->heap = memcpy(&exchange->heap_plans[i], candidate->heap, sizeof *candidate->heap);
        size_t count = mappings_needed(candidate);
        spans -= count;
        for (size_t at = 0; at < count; at++)
            spans[at] = (struct address_span){candidate->maps->list.items[at].start,
                                              candidate->maps->list.items[at].end};
        exchange->mappings[i] =
            count ? (struct mapping_spans){spans, count} : (struct mapping_spans){&candidate->stack, 1};
    }
}

/* An idle helper that suits the request. Those that no longer suit any are removed. */
static struct ptrace_helper *find_helper(struct ptrace_helpers *helpers, const struct stop_request *request)
{
    size_t needed = size_needed(request), on_cpu = 0;
    for (size_t i = helpers->list.count; i-- > 0;) {
        struct ptrace_helper *helper = &helpers->list.items[i];
        const struct exchange *exchange = helper->exchange;
        /* Its late answer must not be taken for that of another request. */
        bool is_spent = helper->state == HELPER_ABANDONED && exchange->is_done;
        bool is_idle = helper->state == HELPER_IDLE;
        if (is_spent || (is_idle && (exchange->has_exited || exchange->is_thread != helpers->as_threads ||
                                     helper->buffer_size < needed)))
            remove_helper(helpers, helper, clock_now() + EXIT_WAIT);
    }
    VECTOR_FOR_EACH (helper, &helpers->list) {
        if (helper->cpu == request->cpu && helper->state == HELPER_IDLE)
            return helper;
        on_cpu += helper->cpu == request->cpu;
    }
    bool has_room = request->cpu == ANY_CPU ? on_cpu < MOST_HELPERS : on_cpu < MOST_ON_ONE_CPU;
    return has_room ? add_helper(helpers, request->cpu, 2 * needed) : NULL;
}

/* A thread of hstack's would be suspended with it, in the midst of a stop. */
static void defer_suspension(const struct ptrace_helpers *helpers)
{
    sigset_t suspend;
    sigemptyset(&suspend);
    sigaddset(&suspend, SIGTSTP);
    if (helpers->as_threads)
        pthread_sigmask(ptrace_helpers_are_busy(helpers) ? SIG_BLOCK : SIG_UNBLOCK, &suspend, NULL);
}

static struct ptrace_helper *ask(struct ptrace_helpers *helpers, const struct stop_request *request,
                                 bool wants_answer)
{
    struct ptrace_helper *helper = find_helper(helpers, request);
    if (!helper)
        return NULL;
    struct exchange *exchange = helper->exchange;
    share_candidates(helper, request);
    exchange->wants_answer = wants_answer;
    exchange->is_done = false;
    helper->state = HELPER_SENT;
    defer_suspension(helpers);
    if (send(helper->socket, "", 1, MSG_NOSIGNAL) == 1)
        return helper;
    remove_helper(helpers, helper, clock_now() + EXIT_WAIT);
    return NULL;
}

/* Yama lets hstack trace its descendants, but not its child processes trace them. */
static bool turn_to_threads(struct ptrace_helpers *helpers, const struct stop_result *result)
{
    if (result->status != STOP_REFUSED || helpers->as_threads)
        return false;
    helpers->as_threads = true;
    return true;
}

const struct stop_result *ptrace_helpers_stop(struct ptrace_helpers *helpers,
                                              const struct stop_request *request, uint64_t deadline)
{
    static const struct stop_result timed_out = {STOP_TIMED_OUT};
    const struct stop_result *result;
    do {
        struct ptrace_helper *helper = ask(helpers, request, true);
        bool has_answered = helper && await_byte(helper, deadline) > 0;
        if (helper)
            helper->state = has_answered ? HELPER_IDLE : HELPER_ABANDONED;
        defer_suspension(helpers);
        result = has_answered ? &helper->exchange->result : &timed_out;
    } while (turn_to_threads(helpers, result));
    return result;
}

bool ptrace_helpers_send(struct ptrace_helpers *helpers, const struct stop_request *request)
{
    return ask(helpers, request, false);
}

const struct stop_result *ptrace_helpers_receive(struct ptrace_helpers *helpers)
{
    VECTOR_FOR_EACH (helper, &helpers->list) {
        if (helper->state != HELPER_SENT || !helper->exchange->is_done)
            continue;
        helper->state = HELPER_IDLE;
        defer_suspension(helpers);
        if (!turn_to_threads(helpers, &helper->exchange->result))
            return &helper->exchange->result;
    }
    return NULL;
}

void ptrace_helpers_withdraw(struct ptrace_helpers *helpers, pid_t tid)
{
    VECTOR_FOR_EACH (helper, &helpers->list)
        for (size_t i = 0; helper->state == HELPER_SENT && i < helper->exchange->request.count; i++)
            if (helper->exchange->candidates[i].task.tid == tid)
                helper->exchange->is_withdrawn[i] = true;
}

bool ptrace_helpers_are_busy(const struct ptrace_helpers *helpers)
{
    VECTOR_FOR_EACH (helper, &helpers->list)
        if (helper->state == HELPER_SENT)
            return true;
    return false;
}

bool ptrace_helpers_include(const struct ptrace_helpers *helpers, pid_t tracer)
{
    VECTOR_FOR_EACH (helper, &helpers->list)
        if (helper->exchange->tid == tracer)
            return true;
    return false;
}

struct ptrace_helpers *ptrace_helpers_new(bool as_threads)
{
    return NEW(struct ptrace_helpers, .as_threads = as_threads);
}

void ptrace_helpers_free(struct ptrace_helpers *helpers)
{
    VECTOR_FOR_EACH (helper, &helpers->list)
        shutdown(helper->socket, SHUT_WR);
    for (uint64_t deadline = clock_now() + EXIT_WAIT; helpers->list.count;)
        remove_helper(helpers, helpers->list.items, deadline);
    defer_suspension(helpers);
    /* A thread that was left to finish may still use it. */
    if (helpers->cut_tid && !helpers->as_threads)
        munmap(helpers->cut_tid, sizeof *helpers->cut_tid);
    VECTOR_FREE(&helpers->list);
    free(helpers);
}
