/* Applies the table of system calls to one sleeping or stopped thread. */
#include "hstack/capture/call_effects.h"

#include "hidden_call.h"
#include "hstack/base/memory.h"
#include "hstack/base/text.h"
#include "transfer.h"

#include <elf.h>
#include <errno.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <time.h>

/* From linux/io_uring.h, which older systems lack. */
enum { RING_GETS_EVENTS = 1, RING_WAITS_FOR_ROOM = 4 };

static bool call_is(const struct snapshot *snapshot, const char *names)
{
    return snapshot->call.active && text_lists(names, arch_call_name(snapshot->arch, &snapshot->call));
}

static unsigned futex_operation(const struct snapshot *snapshot)
{
    return (unsigned)snapshot->call.arguments[1] & FUTEX_CMD_MASK;
}

/* A filter may kill the process for restart_syscall, a call that it never makes itself. */
static bool may_have_seccomp(struct task_id task)
{
    char text[8192];
    procfs_read(task, "status", text, sizeof text);
    const char *mode = procfs_field(text, "Seccomp");
    return !*mode || strtoul(mode, NULL, 10) != 0;
}

enum timeout_kind {
    TIMEOUT_NEEDS_NO_BLOCK, /* the kernel restarts the call itself */
    TIMEOUT_IN_ARGUMENTS,   /* it becomes restart_syscall, though its arguments hold the deadline */
    TIMEOUT_IN_KERNEL,      /* it becomes restart_syscall, and only the kernel knows the deadline */
};

static enum timeout_kind timeout_kind_of(const struct snapshot *snapshot, const struct syscall_row *row)
{
    const uint64_t *arguments = snapshot->call.arguments;
    if (row->interruption == CALL_POLLS)
        return (int)arguments[2] < 0 ? TIMEOUT_IN_ARGUMENTS : TIMEOUT_IN_KERNEL;
    if (row->interruption == CALL_WAITS_ON_FUTEX) {
        unsigned operation = futex_operation(snapshot);
        return !arguments[3]                    ? TIMEOUT_NEEDS_NO_BLOCK
               : operation == FUTEX_WAIT        ? TIMEOUT_IN_KERNEL
               : operation == FUTEX_WAIT_BITSET ? TIMEOUT_IN_ARGUMENTS
                                                : TIMEOUT_NEEDS_NO_BLOCK;
    }
    if (row->interruption != CALL_SLEEPS)
        return TIMEOUT_NEEDS_NO_BLOCK;
    bool has_clock = call_is(snapshot, "clock_nanosleep");
    if (has_clock && arguments[1] & TIMER_ABSTIME)
        return TIMEOUT_NEEDS_NO_BLOCK;
    /* sleep(3) has the kernel write the time left over the time asked for. */
    const uint64_t *times = arguments + (has_clock ? 2 : 0);
    return times[0] == times[1] ? TIMEOUT_IN_ARGUMENTS : TIMEOUT_IN_KERNEL;
}

/* io_uring_enter hides an interrupted wait behind the number submitted, or behind any one completion. */
static bool may_return_early(const struct snapshot *snapshot, const struct syscall_row *row)
{
    const uint64_t *arguments = snapshot->call.arguments;
    if (row->interruption == CALL_GETS_EVENTS)
        return arguments[1] > 1;
    uint32_t to_submit = (uint32_t)arguments[1], to_complete = (uint32_t)arguments[2];
    return arguments[3] & RING_WAITS_FOR_ROOM ||
           (arguments[3] & RING_GETS_EVENTS && to_complete > (to_submit ? 0 : 1));
}

/* The `syscall` file is read last, so that the state belongs to the same call. */
static bool sleeps_interruptibly(struct task_id task, const struct snapshot *asleep)
{
    char text[256];
    struct task_stat stat;
    struct task_syscall now;
    return procfs_stat(task, &stat) && stat.state == 'S' &&
           procfs_read(task, "syscall", text, sizeof text) > 0 && procfs_parse_syscall(text, &now) &&
           now.call.active && now.call.number == asleep->call.number &&
           memcmp(now.call.arguments, asleep->call.arguments, sizeof now.call.arguments) == 0;
}

static enum stop_effect effect_on_file_call(struct task_id task, const struct snapshot *asleep)
{
    return sleeps_interruptibly(task, asleep) ? STOP_HARMS : STOP_UNSEEN;
}

static enum stop_effect effect_of_failure(struct task_id task, const struct snapshot *asleep)
{
    return hidden_call_can_restart(task, asleep) ? STOP_RESTARTS : STOP_HARMS;
}

static enum stop_effect effect_on_transfer(struct task_id task, const struct snapshot *asleep,
                                           const struct syscall_row *row)
{
    switch (transfer_describe(task, asleep, row).risk) {
    case TRANSFER_COMPLETES:
        return effect_on_file_call(task, asleep);
    case TRANSFER_RESTARTS:
        return STOP_UNSEEN;
    case TRANSFER_FAILS:
    case TRANSFER_REPEATABLE:
        return effect_of_failure(task, asleep);
    default:
        return STOP_HARMS;
    }
}

/* On Arm, a call that we start again would miss the EINTR of a signal that comes during the stop. */
static bool restarts_exactly(const struct snapshot *snapshot, const struct syscall_row *row)
{
    return timeout_kind_of(snapshot, row) == TIMEOUT_IN_ARGUMENTS && !snapshot->arch->find_call;
}

static enum stop_effect effect_on_timed_wait(const struct snapshot *asleep, const struct syscall_row *row)
{
    return timeout_kind_of(asleep, row) == TIMEOUT_NEEDS_NO_BLOCK || restarts_exactly(asleep, row)
               ? STOP_UNSEEN
               : STOP_RESTARTS;
}

enum stop_effect sleeper_stop_effect(struct task_id task, const struct snapshot *asleep)
{
    if (!asleep->call.active)
        return STOP_UNSEEN;
    const struct syscall_row *row = syscall_table_find(asleep->arch, &asleep->call);
    if (!row)
        return STOP_HARMS;
    switch (row->interruption) {
    case CALL_COMPLETES:
        return effect_on_file_call(task, asleep);
    case CALL_RESTARTS:
        return STOP_UNSEEN;
    case CALL_FAILS:
        return effect_of_failure(task, asleep);
    case CALL_WAITS_ON_FUTEX:
        /* Once it has been requeued, it fails with EAGAIN. */
        if (futex_operation(asleep) == FUTEX_WAIT_REQUEUE_PI)
            return STOP_HARMS;
        return effect_on_timed_wait(asleep, row);
    case CALL_POLLS:
    case CALL_SLEEPS:
        return effect_on_timed_wait(asleep, row);
    case CALL_ENTERS_RING:
    case CALL_GETS_EVENTS:
        return may_return_early(asleep, row) ? STOP_HARMS : effect_of_failure(task, asleep);
    default:
        return effect_on_transfer(task, asleep, row);
    }
}

bool sleeper_keeps_deadline(struct task_id task, const struct snapshot *asleep)
{
    enum stop_effect effect = sleeper_stop_effect(task, asleep);
    if (effect != STOP_RESTARTS)
        return effect == STOP_UNSEEN;
    const struct syscall_row *row = syscall_table_find(asleep->arch, &asleep->call);
    return timeout_kind_of(asleep, row) != TIMEOUT_NEEDS_NO_BLOCK && !may_have_seccomp(task);
}

static int64_t result_of(const struct snapshot *stopped)
{
    uint64_t result = stopped->registers.values[stopped->arch->syscall_result_register];
    return stopped->arch->word_size == 4 ? (int32_t)result : (int64_t)result;
}

static enum call_repair repair_transfer(struct task_id task, const struct snapshot *stopped,
                                        const struct syscall_row *row)
{
    int64_t result = result_of(stopped);
    bool is_whole = row->size == SIZE_IN_BYTES &&
                    (uint64_t)result == stopped->call.arguments[row->size_argument] &&
                    !arch_is_socketcall(stopped->arch, &stopped->call);
    if (result != -EINTR && (result <= 0 || is_whole))
        return REPAIR_NONE;

    struct transfer transfer = transfer_describe(task, stopped, row);
    /* A FUSE server or a driver may have acted before it gave EINTR. A socket has not. */
    if (result == -EINTR)
        return transfer.is_on_socket || transfer.risk == TRANSFER_FAILS ? REPAIR_RESTART : REPAIR_IMPOSSIBLE;
    if ((uint64_t)result >= transfer.size)
        return REPAIR_NONE;
    /* Most reads are short by nature. Without the descriptor, suspect only those that end between two pages.
     */
    if (stopped->call.arguments[0] == ARGUMENT_UNKNOWN && row->interruption == CALL_READS &&
        !transfer.waits_for_all && result % GENERATOR_PIECE)
        return REPAIR_NONE;
    return transfer.risk == TRANSFER_REPEATABLE ? REPAIR_REPEAT
           : transfer.risk == TRANSFER_CUTTABLE ? REPAIR_IMPOSSIBLE
                                                : REPAIR_NONE;
}

static enum call_repair repair_timed_wait(struct task_id task, const struct snapshot *stopped,
                                          const struct syscall_row *row, bool was_running)
{
    /* do_poll reports a signal even if its time is up, so a thread that was running may have slept for long.
     */
    bool has_just_begun = was_running && row->interruption != CALL_POLLS;
    return has_just_begun || restarts_exactly(stopped, row) || may_have_seccomp(task) ? REPAIR_RESTART
                                                                                      : REPAIR_NONE;
}

static enum call_repair repair_needed(struct task_id task, const struct snapshot *stopped, bool was_running)
{
    if (!stopped->call.active)
        return REPAIR_NONE;
    int64_t result = result_of(stopped);
    const struct syscall_row *row = syscall_table_find(stopped->arch, &stopped->call);
    /* Older kernels give up a fallocate on tmpfs for any signal. A plain one can be made twice. */
    if (result == -EINTR && call_is(stopped, "fallocate") && (uint32_t)stopped->call.arguments[1] == 0)
        return REPAIR_REPEAT;
    if (!row || row->interruption == CALL_COMPLETES)
        return result == -EINTR ? REPAIR_IMPOSSIBLE : REPAIR_NONE;

    switch (row->interruption) {
    case CALL_RESTARTS:
        /* select and ppoll fail if they cannot write the time left. */
        return result != -EINTR                                                    ? REPAIR_NONE
               : row->object == ON_POLL_ARRAY || row->object == ON_DESCRIPTOR_SETS ? REPAIR_RESTART
                                                                                   : REPAIR_IMPOSSIBLE;
    case CALL_FAILS:
        return result == -EINTR ? REPAIR_RESTART : REPAIR_NONE;
    case CALL_POLLS:
    case CALL_SLEEPS:
    case CALL_WAITS_ON_FUTEX:
        return result == RESULT_RESTART_BLOCK ? repair_timed_wait(task, stopped, row, was_running)
                                              : REPAIR_NONE;
    case CALL_ENTERS_RING:
    case CALL_GETS_EVENTS:
        if (result == -EINTR)
            return REPAIR_RESTART;
        bool has_all =
            row->interruption == CALL_GETS_EVENTS && (uint64_t)result >= stopped->call.arguments[1];
        return result >= 0 && !has_all && may_return_early(stopped, row) ? REPAIR_IMPOSSIBLE : REPAIR_NONE;
    default:
        return repair_transfer(task, stopped, row);
    }
}

enum call_repair stopped_call_repair(struct task_id task, const struct snapshot *stopped, bool was_running)
{
    enum call_repair repair = repair_needed(task, stopped, was_running);
    if (repair != REPAIR_RESTART && repair != REPAIR_REPEAT)
        return repair;
    if (hidden_call_has_signal(task, stopped))
        return REPAIR_NONE;
    bool has_lost_argument = stopped->arch->find_call && stopped->call.arguments[0] == ARGUMENT_UNKNOWN;
    return has_lost_argument || hidden_call_awaits_signal(stopped) ? REPAIR_IMPOSSIBLE : repair;
}

enum call_repair stopped_call_mend(struct task_id task, struct iovec *regset, struct snapshot *stopped,
                                   bool was_running)
{
    hidden_call_find(task, stopped);
    enum call_repair repair = stopped_call_repair(task, stopped, was_running);
    if (repair != REPAIR_RESTART && repair != REPAIR_REPEAT)
        return repair;
    stopped->arch->restart_call(regset->iov_base, &stopped->call, repair == REPAIR_REPEAT);
    return ptrace(PTRACE_SETREGSET, task.tid, NT_PRSTATUS, regset) ? REPAIR_IMPOSSIBLE : repair;
}

bool call_concerns_child(const struct snapshot *snapshot)
{
    /* clone3 keeps its flags in memory, mostly on the stack. */
    uint64_t flags = snapshot->call.arguments[0];
    if (call_is(snapshot, "clone3"))
        return !snapshot_read(snapshot, flags, &flags, sizeof flags) || !(flags & CLONE_THREAD);
    if (call_is(snapshot, "clone"))
        return !(flags & CLONE_THREAD);
    const struct syscall_row *row = syscall_table_find(snapshot->arch, &snapshot->call);
    return (row && row->object == ON_CHILD) || call_is(snapshot, "fork vfork");
}
