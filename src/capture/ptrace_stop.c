/* Makes one ptrace stop, and leaves the thread's system call as it was. */
#include "ptrace_stop.h"

#include "hstack/arch/arch.h"
#include "hstack/base/clock.h"

#include <elf.h>
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

/* A thread on another CPU stops sooner than we could sleep and wake. */
#define SPIN_TIME (60 * MICROSECOND)
#define SHORTEST_POLL (10 * MICROSECOND)

enum { LARGEST_REGSET = 1024 };

static bool is_event_stop(const siginfo_t *stop)
{
    return stop->si_code == (stop->si_signo | PTRACE_EVENT_STOP << 8) ||
           stop->si_code == (SIGTRAP | PTRACE_EVENT_EXEC << 8);
}

/* PTRACE_GETSIGINFO fails until the thread is in a ptrace stop. False once it has ended, or lost its id. */
static bool poll_for_stop(struct task_id task, siginfo_t *news, uint64_t spin_time)
{
    siginfo_t stop;
    struct task_status status;
    for (uint64_t start = clock_now(); ptrace(PTRACE_GETSIGINFO, task.tid, 0, &stop);) {
        uint64_t now = clock_now(), waited = now - start;
        if (errno != ESRCH || (waited > MILLISECOND &&
                               (!procfs_status(task, &status) || !status.tracer || status.state == 'Z')))
            return false;
        if (waited >= spin_time)
            clock_sleep_until(now + MIN(SHORTEST_POLL + waited / 8, MILLISECOND));
    }
    news->si_pid = task.tid;
    news->si_status = is_event_stop(&stop) ? stop.si_code : stop.si_signo;
    return true;
}

/* Only looks: if the helper were killed after consuming a signal's stop, the thread would lose that signal.
 * Before Linux 4.7, waitid refuses __WALL, and waitpid can only consume. */
static bool await_stop(struct task_id task, siginfo_t *news, uint64_t spin_time)
{
    /* Any id: a thread that execs takes its leader's. */
    int options = WSTOPPED | WEXITED | WNOWAIT | __WALL | __WNOTHREAD;
    news->si_pid = 0;
    for (uint64_t end = clock_now() + spin_time; !news->si_pid;)
        if (waitid(P_ALL, 0, news, options | (clock_now() < end ? WNOHANG : 0)) < 0 && errno != EINTR)
            return errno != ECHILD && task.tid && poll_for_stop(task, news, spin_time);
    return news->si_code == CLD_TRAPPED;
}

static bool copy_stopped(const struct stop_request *request, const struct stop_target *target, bool may_mend,
                         struct stop_result *result)
{
    struct snapshot *snapshot = &result->snapshot;
    pid_t tid = result->task.tid;
    uint64_t regset[LARGEST_REGSET / sizeof(uint64_t)];
    struct iovec registers = {regset, sizeof regset};
    if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &registers))
        return false;
    const struct arch *arch =
        registers.iov_len == arch_native()->regset_size ? arch_native() : arch_for_word_size(4);
    if (!arch)
        return true;
    arch->read_regset(regset, snapshot);

    /* A call that it was asleep in has a timeout under way; any other it has only just entered. */
    bool was_running =
        !request->even_asleep || (snapshot->call.active && snapshot->call.number != request->asleep_in);
    if (may_mend)
        result->repair = stopped_call_mend(result->task, &registers, snapshot, was_running);
    stack_copy_held(tid, &target->candidate->plan, target->mappings, target->buffer, snapshot);
    const struct heap_plan *heap = target->candidate->heap;
    if (heap) {
        heap->copy(heap, (struct heap_source){tid}, target->heap_buffer);
        snapshot->heap_copy = target->heap_buffer;
    }
    registers.iov_len = sizeof regset;
    if (request->wants_vectors && arch->read_vectors &&
        ptrace(PTRACE_GETREGSET, tid, NT_PRFPREG, &registers) == 0)
        arch->read_vectors(regset, registers.iov_len, snapshot);
    return true;
}

static bool stops_the_process(int signal)
{
    return signal == SIGSTOP || signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

static enum stop_status status_of_refusal(struct task_id task)
{
    struct task_status status;
    if (errno == ESRCH || !procfs_status(task, &status))
        return STOP_GONE;
    return status.tracer ? STOP_BUSY : STOP_REFUSED;
}

/* A thread that lives on must not be left out as if it had ended. */
static enum stop_status status_of_failure(struct task_id task)
{
    struct task_stat stat;
    return procfs_stat(task, &stat) && !stat.is_exiting ? STOP_TIMED_OUT : STOP_GONE;
}

/* A refusal needs a second try: another tracer may have let go before its id could be read. */
static bool try_seize(struct stop_result *result)
{
    if (ptrace(PTRACE_SEIZE, result->task.tid, 0, PTRACE_O_TRACEEXEC) == 0)
        return true;
    result->status = status_of_refusal(result->task);
    return false;
}

/* Reads the state last of all, so that the thread has the least time to fall asleep before it is stopped. */
static bool seize(const struct stop_request *request, struct task_stat *stat, struct stop_result *result)
{
    if (request->cpu == ANY_CPU && (!procfs_stat(result->task, stat) || stat->is_exiting))
        result->status = STOP_GONE;
    else if (stat->state == 'D' || (stat->state != 'R' && !request->even_asleep))
        result->status = STOP_NOT_RUNNING;
    else if (try_seize(result) || (result->status == STOP_REFUSED && try_seize(result)))
        return true;
    return false;
}

bool ptrace_stop(const struct stop_request *request, const struct stop_target *target,
                 struct stop_result *result)
{
    struct task_stat stat = {.state = 'R', .cpu = request->cpu};
    result->task = target->candidate->task;
    result->generation = target->candidate->generation;
    if (!seize(request, &stat, result))
        return true;

    siginfo_t news;
    bool is_beside = stat.cpu == sched_getcpu();
    uint64_t start = clock_now();
    result->status = STOP_GONE;
    ptrace(PTRACE_INTERRUPT, result->task.tid, 0, 0);
    /* If it was killed, its parent hears of that once we exit. */
    if (!await_stop(result->task, &news, is_beside ? 0 : SPIN_TIME)) {
        result->status = status_of_failure(result->task);
        return false;
    }
    /* A longer wait was one for its turn on a CPU, which the thread would have had anyway. */
    start = MAX(start, clock_now() - SPIN_TIME);

    int signal = news.si_status & 0xff;
    bool is_delivery = news.si_status >> 8 == 0;
    result->task.tid = news.si_pid;
    bool copied = copy_stopped(request, target, stat.state != 'T' && !stops_the_process(signal), result);
    /* A signal on its way is handed back. A group-stop outlasts the detach by itself. */
    if (ptrace(PTRACE_DETACH, news.si_pid, 0, (long)(is_delivery ? signal : 0)))
        return false;
    result->duration = clock_now() - start;
    result->status = copied ? STOP_COPIED : status_of_failure(result->task);
    return true;
}

void ptrace_stop_prepare(uint8_t *buffer)
{
    enum { USUAL_COPY = 32 << 10 };
    siginfo_t news;
    struct stop_result result = {.snapshot.arch = arch_native()};
    struct snapshot *snapshot = &result.snapshot;
    snapshot->registers.values[snapshot->arch->sp] = (uintptr_t)&news;
    memset(buffer, 0, USUAL_COPY);
    stack_copy(gettid(), &(struct stack_plan){0},
               (struct address_span){(uintptr_t)&news, (uintptr_t)(&news + 1)}, buffer, snapshot);
    await_stop(result.task, &news, 0);
    copy_stopped(&(struct stop_request){0}, &(struct stop_target){&(struct stop_candidate){.heap = NULL}},
                 false, &result);
    snapshot->arch->read_regset(buffer, snapshot);
    stopped_call_repair(result.task, snapshot, true);
}
