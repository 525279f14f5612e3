/* Reads a sleeping thread from /proc, and says what it waits for. */
#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/os/live_space.h"
#include "hstack/os/syscall_table.h"
#include "hstack/runtime/runtime.h"
#include "hstack/source/big_stack.h"
#include "thread_reader.h"

static void copy_stack(struct thread_reader *reader, struct live_thread *thread, struct snapshot *snapshot)
{
    struct address_space *space = thread->process->space;
    uint64_t sp;
    if (!snapshot->arch || !registers_get(&snapshot->registers, snapshot->arch->sp, &sp))
        return;
    if (reader->buffer_size < stack_plan_size(&thread->plan)) {
        free(reader->buffer);
        reader->buffer = xmalloc(reader->buffer_size = stack_plan_size(&thread->plan));
    }
    if (!maps_find(&space->maps, sp))
        space->operations->refresh(space);
    const struct mapping *stack = maps_find(&space->maps, sp);
    sleeping_stack_copy(thread->process->map, thread->proc.task.tid, &thread->plan,
                        stack ? (struct address_span){stack->start, stack->end} : (struct address_span){0},
                        reader->buffer, snapshot);
}

static void copy_heap(struct thread_reader *reader, struct live_thread *thread, struct snapshot *snapshot)
{
    const struct heap_plan *plan = snapshot->arch ? live_thread_heap_plan(thread) : NULL;
    if (!plan)
        return;
    if (!reader->heap_buffer)
        reader->heap_buffer = xmalloc(HEAP_COPY_SIZE);
    plan->copy(plan, (struct heap_source){thread->proc.task.tid}, reader->heap_buffer);
    snapshot->heap_copy = reader->heap_buffer;
}

static bool is_in_own_stop(const struct thread_reader *reader, const struct live_thread *thread)
{
    struct task_status status;
    return thread->stat.state == 't' && procfs_status(thread->proc.task, &status) &&
           (!status.tracer || ptrace_helpers_include(reader->helpers, status.tracer));
}

/* The copy is true only if the thread has not run between its start and its end. */
static enum reading copy_asleep(struct thread_reader *reader, struct live_thread *thread,
                                struct snapshot *snapshot)
{
    static const enum reading readings[] = {
        [PROC_RUNNING] = READ_RUNNING, [PROC_GONE] = READ_GONE, [PROC_REFUSED] = READ_REFUSED};
    enum proc_state state =
        proc_files_registers(&thread->proc, live_space_arch(thread->process->space), snapshot);
    if (state != PROC_ASLEEP)
        return readings[state];
    copy_stack(reader, thread, snapshot);
    copy_heap(reader, thread, snapshot);

    struct schedstat before = thread->progress;
    if (!live_thread_stat(thread) || !proc_files_progress(&thread->proc, &thread->progress))
        return READ_GONE;
    if (is_in_own_stop(reader, thread))
        return READ_RUNNING;
    return progress_equal(&before, &thread->progress) && thread->stat.state != 'R' ? READ_DONE : READ_AGAIN;
}

/* "a < b < c" from /proc's lines of "[<0>] a+0x1f/0x40", which only root may read; else the wchan. */
static const char *read_kernel_stack(struct task_id task)
{
    char text[4096], *joined;
    size_t length;
    if (procfs_read(task, "stack", text, sizeof text) <= 0)
        return procfs_read(task, "wchan", text, sizeof text) > 1 ? text_intern(text) : NULL;
    FILE *out = text_stream(&joined, &length);
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && (line = strchr(line, ' '));)
        fprintf(out, "%s%.*s", ftell(out) ? " < " : "", (int)strcspn(line + 1, "+"), line + 1);
    fclose(out);
    AUTO_FREE char *owned = joined;
    return text_intern(owned);
}

/* A thread that wakes often has not been in its call for long, and is spared the check. */
static void check_descriptor(struct wait *wait, const struct live_thread *thread,
                             const struct snapshot *snapshot)
{
    int fd = (int)snapshot->call.arguments[0];
    if (wait->kind != WAIT_DESCRIPTOR || thread->moved_at || thread->process->listed_count < 2 ||
        !text_lists("read readv write writev recvfrom recvmsg sendto sendmsg accept accept4", wait->call) ||
        arch_is_socketcall(snapshot->arch, &snapshot->call) || !descriptor_is_replaced(thread->proc.task, fd))
        return;
    AUTO_FREE char *object = text_format("fd %d " CLOSED_SINCE, fd);
    wait->object = text_intern(object);
}

static const struct wait *explain(struct thread_reader *reader, struct live_thread *thread,
                                  const struct snapshot *snapshot)
{
    struct live_process *process = thread->process;
    char state = thread->stat.state;
    struct wait wait = {.kind = state == 'T' || state == 't' ? WAIT_STOPPED : WAIT_KERNEL};
    if (snapshot->call.active && snapshot->arch && wait.kind != WAIT_STOPPED)
        wait = wait_explain(process->map, snapshot, thread->trace, &process->finder);
    /* On Arm, a stopped thread does not show the call that it was in. */
    if ((snapshot->call.active || wait.kind == WAIT_STOPPED) && snapshot->arch && runtime_of(process->map))
        wait_ask_runtime(&wait, process->map, live_thread_inner_tid(thread), snapshot, &process->finder);
    check_descriptor(&wait, thread, snapshot);
    if (state == 'D')
        wait.kernel_stack = read_kernel_stack(thread->proc.task);
    return profile_wait(reader->profile, &wait);
}

/* The kernel restarts a call after a stop, with the file that its descriptor leads to by then. */
static bool would_restart_on_other_file(const struct live_thread *thread, const struct snapshot *snapshot)
{
    const struct syscall_row *row = syscall_table_find(snapshot->arch, &snapshot->call);
    return row && row->object == ON_DESCRIPTOR && thread->process->listed_count > 1 &&
           !arch_is_socketcall(snapshot->arch, &snapshot->call) &&
           descriptor_is_replaced(thread->proc.task, (int)snapshot->call.arguments[0]);
}

static bool is_worth_a_stop(const struct thread_reader *reader, struct live_thread *thread,
                            const struct snapshot *snapshot, bool wants_registers)
{
    const struct sampler_options *options = reader->options;
    enum trace_end end = reader->walk.end;
    /* One that is stopped already cannot tell, and shows the registers that values need. */
    if (thread->stat.state == 'T')
        return options->single || end != TRACE_COMPLETE;
    bool needs_register = end == TRACE_NEEDS_REGISTER || wants_registers;
    if (thread->stat.state != 'S' || thread->is_traced || (!needs_register && end != TRACE_NO_UNWIND_INFO))
        return false;
    if (options->may_harm && end != TRACE_COMPLETE)
        return true;
    /* It may wake just before the stop, so its other calls matter too. */
    return needs_register && options->method != METHOD_TIMER &&
           sleeper_keeps_deadline(thread->proc.task, snapshot) &&
           !would_restart_on_other_file(thread, snapshot) &&
           !stop_risk_is_known(&thread->risk, thread->proc.task, thread->process->listed_count > 1);
}

static bool is_back_from_stop(struct live_thread *thread, const struct snapshot *snapshot)
{
    const uint64_t *values = snapshot->registers.values;
    return thread->stopped.trace && values[snapshot->arch->sp] == thread->stopped.sp &&
           values[snapshot->arch->pc] == thread->stopped.pc &&
           live_thread_ran_only_for_stop(thread, thread->progress.runs);
}

static void complete_by_stop(struct thread_reader *reader, struct live_thread *thread,
                             const struct snapshot *asleep)
{
    const struct snapshot *stopped;
    unsigned sp = asleep->arch->sp, pc = asleep->arch->pc;
    uint64_t sleeps = proc_files_sleeps(&thread->proc), stops = thread->own_stops;
    thread->awaits_stop = !reader->wait_left;
    if (reader_stop(reader, thread, &asleep->call, &stopped) != READ_DONE ||
        stopped->registers.values[sp] != asleep->registers.values[sp])
        return;
    thread->stopped.trace = thread->trace = reader_trace(reader, stopped);
    thread->stopped.sp = asleep->registers.values[sp];
    thread->stopped.pc = asleep->registers.values[pc];
    thread->stopped.runs = thread->progress.runs;
    thread->stopped.sleeps = sleeps + 2 * (thread->own_stops - stops);
}

enum reading read_asleep(struct thread_reader *reader, struct live_thread *thread, bool wants_registers)
{
    struct snapshot snapshot;
    thread->is_asleep = thread->awaits_stop = false;
    for (int attempt = 1;; attempt++) {
        code_map_catch_up(thread->process->map);
        enum reading reading = copy_asleep(reader, thread, &snapshot);
        if (reading == READ_DONE && (reader_unwind(reader, thread, &snapshot) || attempt == MOST_ATTEMPTS))
            break;
        if (reading != READ_DONE && reading != READ_AGAIN)
            return reading;
        if (attempt == MOST_ATTEMPTS)
            return READ_RUNNING;
    }

    thread->trace = reader_trace(reader, &snapshot);
    if (snapshot.arch && !reader->options->single && is_back_from_stop(thread, &snapshot))
        thread->trace = thread->stopped.trace;
    else if (snapshot.arch && !reader->never_stops &&
             is_worth_a_stop(reader, thread, &snapshot, wants_registers))
        complete_by_stop(reader, thread, &snapshot);
    thread->wait = explain(reader, thread, &snapshot);
    thread->call = snapshot.call;
    if (thread->moved_at)
        stop_risk_note_sleep(&thread->risk, thread->proc.task, &snapshot);
    thread->is_asleep = true;
    return READ_DONE;
}
