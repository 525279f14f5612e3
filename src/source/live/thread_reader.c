/* Unwinds the snapshots of live threads, and makes the stops that must be waited for. */
#include "thread_reader.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/source/big_stack.h"
#include "hstack/unwind/heap_frames.h"

#include <errno.h>

enum { SLOWEST_COPY_NS_PER_BYTE = 10 };

void reader_init(struct thread_reader *reader, struct profile *profile, const struct sampler_options *options)
{
    *reader = (struct thread_reader){options, profile, ptrace_helpers_new(false),
                                     .walk.keeps_states = options->single};
}

void saved_snapshot_free(struct saved_snapshot *saved)
{
    walk_free(&saved->walk);
    snapshot_free(saved->snapshot);
    *saved = (struct saved_snapshot){0};
}

void reader_free(struct thread_reader *reader)
{
    walk_free(&reader->walk);
    saved_snapshot_free(&reader->saved);
    ptrace_helpers_free(reader->helpers);
    free(reader->buffer);
    free(reader->heap_buffer);
}

static bool widen(struct walk *walk, struct live_thread *thread, const struct snapshot *snapshot)
{
    struct address_space *space = thread->process->space;
    uint64_t sp = snapshot->registers.values[snapshot->arch->sp];
    bool knew_mapping = maps_find(&space->maps, walk->missing_address);
    if (!knew_mapping)
        space->operations->refresh(space);
    const struct mapping *mapping = maps_find(&space->maps, walk->missing_address);
    if (!mapping && maps_find(&space->maps, sp))
        walk->end = TRACE_CORRUPT;
    if (!mapping ||
        !stack_plan_widen(&thread->plan, snapshot, mapping, walk->outermost_sp, walk->missing_address))
        return mapping && !knew_mapping;
    stack_plan_find_frames(thread->process->map, thread->proc.task.tid, &thread->plan, snapshot);
    return true;
}

bool reader_unwind(struct thread_reader *reader, struct live_thread *thread, const struct snapshot *snapshot)
{
    struct walk *walk = &reader->walk;
    struct live_process *process = thread->process;
    bool has_heap_frames = heap_frames_exist(process->map);
    walk->keeps_states = reader->options->single || has_heap_frames;
    unwind(process->map, snapshot, walk);
    if (!code_map_confirm(process->map, walk->frames.items, walk->frames.count)) {
        walk->frames.count = 0;
        frame_states_clear(&walk->states);
        walk->end = TRACE_CODE_CHANGED;
        return false;
    }
    const struct mapping *stack =
        snapshot->arch ? maps_find(&process->space->maps, snapshot->registers.values[snapshot->arch->sp])
                       : NULL;
    if (!snapshot->arch && snapshot->heap_copy)
        walk->end = TRACE_ONLY_HEAP;
    else
        thread->stack = stack ? (struct address_span){stack->start, stack->end} : (struct address_span){0};
    bool is_best = !snapshot->arch || walk->end != TRACE_COPY_ENDED || !widen(walk, thread, snapshot);
    if (!heap_frames_exist(process->map))
        return is_best;
    /* The walk itself may have found that the process has become an interpreter. */
    if (!has_heap_frames)
        return false;
    is_best &= heap_frames_merge(process->map, live_thread_inner_tid(thread), snapshot->heap_copy, walk);
    return is_best && !(reader->options->single && walk->end == TRACE_CHAIN_BROKEN);
}

const struct trace *reader_trace(struct thread_reader *reader, const struct snapshot *snapshot)
{
    const struct walk *walk = &reader->walk;
    const struct trace *trace =
        profile_trace(reader->profile, walk->frames.items, walk->frames.count, walk->end);
    if (reader->options->single) {
        saved_snapshot_free(&reader->saved);
        reader->saved = (struct saved_snapshot){snapshot_clone(snapshot), *walk};
        reader->walk = (struct walk){.keeps_states = true, .end = trace->end};
    }
    return trace;
}

const struct trace *reader_empty_trace(struct thread_reader *reader, enum trace_end why)
{
    reader->walk.frames.count = 0;
    frame_states_clear(&reader->walk.states);
    reader->walk.end = why;
    return reader_trace(reader, &(struct snapshot){0});
}

enum stop_safety reader_stop_safety(const struct thread_reader *reader, struct live_thread *thread)
{
    if (reader->options->may_harm)
        return SAFETY_CERTAIN;
    return stop_risk_judge(
        &thread->risk, &thread->proc,
        (struct stop_risk_facts){.stat = &thread->stat,
                                 .process_clock = thread->process->clock,
                                 .own_stops = thread->own_stops,
                                 .is_mostly_in_kernel = live_thread_is_mostly_in_kernel(thread),
                                 .has_siblings = thread->process->listed_count > 1});
}

static enum reading note_tracer(struct thread_reader *reader, struct live_thread *thread)
{
    struct task_id task = thread->proc.task;
    struct task_status status;
    struct task_stat tracer = {.name = "??"};
    if (!procfs_status(task, &status))
        return READ_GONE;
    /* Another hstack lets go within microseconds, and so do our own helpers. */
    if (!status.tracer || ptrace_helpers_include(reader->helpers, status.tracer) ||
        (procfs_stat((struct task_id){status.tracer, status.tracer}, &tracer) &&
         strcmp(tracer.name, program_invocation_short_name) == 0))
        return READ_AGAIN;
    thread->is_traced = true;
    profile_note(reader->profile,
                 "process %d is traced by %s (pid %d), so its running threads cannot be stopped", task.pid,
                 tracer.name, status.tracer);
    return READ_AGAIN;
}

void reader_note_wait(struct thread_reader *reader, uint64_t since)
{
    uint64_t now = clock_now();
    reader->wait_left -= MIN(reader->wait_left, now - MIN(now, since));
}

enum reading reader_note_stop(struct thread_reader *reader, struct live_thread *thread,
                              const struct stop_result *result)
{
    static const enum reading readings[] = {[STOP_COPIED] = READ_DONE,
                                            [STOP_HEAP_COPIED] = READ_DONE,
                                            [STOP_NOT_RUNNING] = READ_ASLEEP,
                                            [STOP_GONE] = READ_GONE,
                                            [STOP_TIMED_OUT] = READ_TIMED_OUT};
    if (result->status == STOP_BUSY)
        return note_tracer(reader, thread);
    if (result->status == STOP_REFUSED)
        return live_thread_stat(thread) && !thread->stat.is_exiting ? READ_REFUSED : READ_GONE;
    if (result->status == STOP_COPIED) {
        struct run_facts *run = &reader->profile->run;
        run->ptrace_reads++;
        run->total_hold += result->duration;
        run->longest_hold = MAX(run->longest_hold, result->duration);
        thread->own_stops++;
        stop_risk_note_stop(&thread->risk, &result->snapshot, result->repair);
    }
    return readings[result->status];
}

enum reading reader_stop(struct thread_reader *reader, struct live_thread *thread,
                         const struct system_call *asleep_in, const struct snapshot **snapshot)
{
    for (int attempt = 1; reader->wait_left; attempt++) {
        code_map_catch_up(thread->process->map);
        struct stop_candidate candidate = {thread->proc.task, thread->plan, thread->stack,
                                           &thread->process->space->maps,
                                           .heap = live_thread_heap_plan(thread)};
        struct stop_request request = {
            .cpu = ANY_CPU,
            .candidates = &candidate,
            .count = 1,
            .even_asleep = asleep_in,
            .asleep_in = asleep_in ? asleep_in->number : 0,
            .wants_vectors = reader->options->single && reader->options->detail.arguments,
        };
        uint64_t start = clock_now(), copy_time = stack_plan_size(&thread->plan) * SLOWEST_COPY_NS_PER_BYTE;
        const struct stop_result *result =
            ptrace_helpers_stop(reader->helpers, &request, start + reader->wait_left + copy_time);
        reader_note_wait(reader, start + result->duration * reader->options->single);
        enum reading reading = reader_note_stop(reader, thread, result);
        bool is_last = attempt == MOST_ATTEMPTS || thread->is_traced;
        *snapshot = &result->snapshot;
        if (reading == READ_DONE &&
            (reader_unwind(reader, thread, *snapshot) || is_last || result->repair == REPAIR_IMPOSSIBLE))
            return READ_DONE;
        if (reading != READ_DONE && (reading != READ_AGAIN || is_last))
            return reading;
    }
    return READ_TIMED_OUT;
}
