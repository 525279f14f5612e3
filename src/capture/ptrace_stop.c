#include "ptrace_stop.h"

#include "hstack/arch/arch.h"
#include "hstack/base/clock.h"
#include "hstack/capture/stop_effects.h"

#include <elf.h>
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

/* Longer than a cgroup's usual throttling period. */
#define STOP_DEADLINE (250 * MILLISECOND)
/* A thread on another CPU stops sooner than we could sleep and wake. */
#define SPIN_TIME (60 * MICROSECOND)
#define NAP_TIME (30 * MICROSECOND)
#define RESTLESS_NAP_TIME (300 * MICROSECOND)

enum { MOST_NAPS = 10, LATE_NAP_COST = 2, LARGEST_REGSET = 1024 };

static cpu_set_t own_cpus;
static bool is_pinned;

static void move_to(int cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET((size_t)cpu, &set);
    if (sched_getcpu() != cpu || !is_pinned)
        is_pinned |= sched_setaffinity(0, sizeof set, &set) == 0;
}

/* False if we got the CPU back late: at a moment that the scheduler chose, often one of the thread's calls.
 */
static bool nap(uint64_t spread)
{
    uint64_t now = clock_now(), end = now + NAP_TIME + (uint64_t)(drand48() * (double)spread);
    clock_sleep_until(end);
    return clock_now() < end + NAP_TIME;
}

static uint64_t preemptions_of(struct task_id task)
{
    struct task_status status;
    return procfs_status(task, &status) ? status.involuntary_switches : 0;
}

/* Reads the thread's state last of all, so that it has the least time to fall asleep before it is stopped. */
static bool approach(const struct hold_request *request, struct task_stat *stat)
{
    if (is_pinned && !request->from_its_cpu)
        is_pinned = sched_setaffinity(0, sizeof own_cpus, &own_cpus) != 0;
    if (!procfs_stat(request->task, stat))
        return false;
    /* If it has just gone to sleep, the start of its next burst of work stands in for the end of this one. */
    for (int naps = 1; request->from_its_cpu && naps <= MOST_NAPS; naps++) {
        int cpu = stat->cpu;
        move_to(cpu);
        uint64_t preemptions = preemptions_of(request->task);
        bool is_on_time = nap(request->is_restless ? RESTLESS_NAP_TIME : NAP_TIME);
        /* One that has only just been woken is R too, but still lies in the call that it slept in. */
        bool was_on_cpu = preemptions_of(request->task) != preemptions;
        if (!procfs_stat(request->task, stat))
            return false;
        if (is_on_time && was_on_cpu && stat->cpu == cpu && stat->state == 'R')
            break;
        naps += is_on_time ? 0 : LATE_NAP_COST;
    }
    return true;
}

/* Only looks: if the holder were killed after consuming a signal's stop, the thread would lose that signal.
 */
static bool has_news(siginfo_t *news)
{
    news->si_pid = 0;
    /* Any id: a thread that execs takes its leader's. */
    if (waitid(P_ALL, 0, news, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL | __WNOTHREAD) < 0) {
        news->si_code = CLD_EXITED;
        return true;
    }
    return news->si_pid != 0;
}

static bool await_news(siginfo_t *news, uint64_t spin_time)
{
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    for (uint64_t start = clock_now(), waited = 0; !has_news(news); waited = clock_now() - start) {
        struct timespec pause = clock_timespec(MIN(waited + SPIN_TIME, MILLISECOND));
        if (waited > STOP_DEADLINE)
            return false;
        if (waited >= spin_time)
            sigtimedwait(&child, NULL, &pause);
    }
    return true;
}

static struct address_span mapping_around(const struct hold_exchange *exchange, uint64_t address)
{
    size_t low = 0, high = exchange->mapping_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (address < exchange->mappings[middle].start)
            high = middle;
        else if (address >= exchange->mappings[middle].end)
            low = middle + 1;
        else
            return exchange->mappings[middle];
    }
    return (struct address_span){0};
}

static void find_call(const struct hold_exchange *exchange, pid_t tid, struct snapshot *snapshot)
{
    uint8_t code[2 * CALL_CONTEXT];
    uint64_t pc = snapshot->registers.values[snapshot->arch->pc];
    uint64_t start = MAX(mapping_around(exchange, pc).start, pc - CALL_CONTEXT);
    struct iovec ours = {code, sizeof code}, theirs = {(void *)start, sizeof code};
    ssize_t size = process_vm_readv(tid, &ours, 1, &theirs, 1, 0);
    if (size > 0)
        snapshot->arch->find_call(code, (size_t)size, pc - start, snapshot);
}

static bool copy_stopped(struct hold_exchange *exchange, pid_t tid, bool may_restart)
{
    struct snapshot *snapshot = &exchange->result.snapshot;
    uint64_t regset[LARGEST_REGSET / sizeof(uint64_t)];
    struct iovec registers = {regset, sizeof regset};
    if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &registers))
        return false;
    const struct arch *arch =
        registers.iov_len == arch_native()->regset_size ? arch_native() : arch_for_word_size(4);
    if (!arch)
        return true;
    arch->read_regset(regset, snapshot);
    if (arch->find_call)
        find_call(exchange, tid, snapshot);

    /* A call that it was asleep in has a timeout under way; any other it has only just entered. */
    bool is_new_call = !exchange->request.even_asleep || snapshot->call.number != exchange->request.asleep_in;
    if (may_restart && is_new_call && call_needs_restart(exchange->request.task, snapshot)) {
        arch->restart_call(regset, &snapshot->call, false);
        ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &registers);
    }
    stack_copy_held(tid, &exchange->request.plan,
                    (struct mapping_spans){exchange->mappings, exchange->mapping_count}, exchange->buffer,
                    snapshot);
    registers.iov_len = sizeof regset;
    if (exchange->request.wants_vectors && arch->read_vectors &&
        ptrace(PTRACE_GETREGSET, tid, NT_PRFPREG, &registers) == 0)
        arch->read_vectors(regset, registers.iov_len, snapshot);
    return true;
}

static bool stops_the_process(int signal)
{
    return signal == SIGSTOP || signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

static enum hold_status copy_and_release(struct hold_exchange *exchange, const siginfo_t *news,
                                         bool may_restart)
{
    int signal = news->si_status & 0xff;
    bool is_delivery = news->si_status >> 8 == 0;
    bool copied = copy_stopped(exchange, news->si_pid, may_restart && !stops_the_process(signal));
    /* A signal on its way is handed back. A group-stop outlasts the detach by itself. */
    if (ptrace(PTRACE_DETACH, news->si_pid, 0, (long)(is_delivery ? signal : 0)))
        return HOLD_TIMED_OUT; /* it was killed, and its parent hears of that once we exit */
    return copied ? HOLD_COPIED : HOLD_GONE;
}

static enum hold_status hold(struct hold_exchange *exchange)
{
    const struct hold_request *request = &exchange->request;
    struct task_stat stat;
    if (!approach(request, &stat) || stat.is_exiting)
        return HOLD_GONE;
    if (stat.state == 'D' || (stat.state != 'R' && !request->even_asleep))
        return HOLD_ASLEEP;
    if (request->spares_siblings && awaits_ignored_signal(request->task, request->has_forked))
        return HOLD_WOULD_HARM;
    if (ptrace(PTRACE_SEIZE, request->task.tid, 0, PTRACE_O_TRACEEXEC))
        return errno == ESRCH ? HOLD_GONE : HOLD_REFUSED;

    uint64_t start = clock_now();
    siginfo_t news;
    ptrace(PTRACE_INTERRUPT, request->task.tid, 0, 0);
    if (!await_news(&news, stat.cpu == sched_getcpu() ? 0 : SPIN_TIME) || news.si_code != CLD_TRAPPED)
        return HOLD_TIMED_OUT;
    enum hold_status status = copy_and_release(exchange, &news, stat.state != 'T');
    exchange->result.duration = clock_now() - start;
    return status;
}

void hold_thread(struct hold_exchange *exchange)
{
    exchange->result = (struct hold_result){0};
    exchange->result.status = hold(exchange);
}

void hold_prepare(struct hold_exchange *exchange)
{
    enum { USUAL_COPY = 32 << 10 };
    sched_getaffinity(0, sizeof own_cpus, &own_cpus);
    is_pinned = false;
    clock_wake_promptly();

    /* A dry run, so that no page of code or buffer is faulted in while a thread is held. */
    siginfo_t news;
    struct snapshot snapshot = {.arch = arch_native()};
    snapshot.registers.values[snapshot.arch->sp] = (uintptr_t)&news;
    memset(exchange->buffer, 0, USUAL_COPY);
    stack_copy(gettid(), &(struct stack_plan){0},
               (struct address_span){(uintptr_t)&news, (uintptr_t)(&news + 1)}, exchange->buffer, &snapshot);
    await_news(&news, 0);
    copy_stopped(exchange, 0, false);
    snapshot.arch->read_regset(exchange->buffer, &snapshot);
    call_needs_restart(exchange->request.task, &snapshot);
}
