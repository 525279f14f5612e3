#include "study.h"

#include "hstack/capture/stop_effects.h"

void reader_init(struct reader *reader, struct profile *profile, const struct sampler_options *options)
{
    *reader = (struct reader){options, profile, {.keeps_states = options->single}, ptrace_helper_new(false)};
}

void reader_free(struct reader *reader)
{
    walk_free(&reader->walk);
    sitting_free(reader->sitting);
    ptrace_helper_free(reader->holder);
    free(reader->buffer);
}

static const struct mapping *mapping_at(struct address_space *space, uint64_t address)
{
    if (!maps_find(&space->maps, address))
        space->operations->refresh(space);
    return maps_find(&space->maps, address);
}

static bool widen(struct walk *walk, struct watched_thread *thread, const struct snapshot *snapshot)
{
    struct address_space *space = thread->process->space;
    uint64_t sp = snapshot->registers.values[snapshot->arch->sp];
    bool knew_mapping = maps_find(&space->maps, walk->missing_address);
    const struct mapping *mapping = mapping_at(space, walk->missing_address);
    if (!mapping && maps_find(&space->maps, sp))
        walk->end = TRACE_CORRUPT;
    return mapping &&
           (stack_plan_widen(&thread->plan, snapshot, mapping, walk->outermost_sp, walk->missing_address) ||
            !knew_mapping);
}

bool study(struct reader *reader, struct watched_thread *thread, const struct snapshot *snapshot)
{
    struct walk *walk = &reader->walk;
    unwind(thread->process->map, snapshot, walk);
    if (!code_map_confirm(thread->process->map, walk->frames.items, walk->frames.count)) {
        walk->frames.count = 0;
        walk->end = TRACE_CODE_CHANGED;
        return false;
    }
    if (walk->end == TRACE_COPY_ENDED && snapshot->kernel_depth && !snapshot->ranges[0].size)
        walk->end = TRACE_NO_USER_STACK; /* it is in exec or exit */
    return walk->end != TRACE_COPY_ENDED || !widen(walk, thread, snapshot);
}

void settle(struct reader *reader, struct watched_thread *thread, const struct snapshot *snapshot)
{
    const struct walk *walk = &reader->walk;
    thread->trace = profile_trace(reader->profile, walk->frames.items, walk->frames.count, walk->end);
    thread->wait = NULL;
    if (reader->options->single) {
        sitting_free(reader->sitting);
        reader->sitting = sitting_new(snapshot, walk);
    }
}

enum reading read_nothing(struct reader *reader, struct watched_thread *thread, enum trace_end why)
{
    reader->walk.frames.count = 0;
    reader->walk.end = why;
    settle(reader, thread, &(struct snapshot){0});
    return READ_DONE;
}

static const struct hold_result *hold(struct reader *reader, struct watched_thread *thread,
                                      const struct system_call *asleep_in)
{
    struct hold_request request = {
        .task = thread->proc.task,
        .plan = thread->plan,
        .even_asleep = asleep_in,
        .asleep_in = asleep_in ? asleep_in->number : 0,
        .wants_vectors = reader->options->single && reader->options->detail.arguments,
        .spares_siblings = thread->process->listed_count > 1 && !reader->options->may_harm,
        .has_forked = clock_now() < thread->risk.forks_until,
        .is_restless = thread->is_restless,
        .from_its_cpu = thread->makes_system_calls && !asleep_in && !thread->is_queued,
    };
    const struct maps *maps = &thread->process->space->maps;
    const struct hold_result *result = ptrace_helper_copy(reader->holder, &request, maps);
    struct task_status status;
    if (result->status == HOLD_REFUSED && !reader->holds_from_thread &&
        procfs_status(request.task, &status) && !status.tracer) {
        /* Yama lets hstack trace its descendants, but not its helper trace them. */
        struct ptrace_helper *other = ptrace_helper_new(true);
        const struct hold_result *second = ptrace_helper_copy(other, &request, maps);
        reader->holds_from_thread = second->status == HOLD_COPIED;
        ptrace_helper_free(reader->holds_from_thread ? reader->holder : other);
        if (reader->holds_from_thread) {
            reader->holder = other;
            result = second;
        }
    }
    if ((result->status == HOLD_WOULD_HARM && !request.has_forked) || call_concerns_child(&result->snapshot))
        thread->risk.forks_until = clock_now() + CHILD_YOUTH;
    if (result->status == HOLD_COPIED) {
        struct run_facts *run = &reader->profile->run;
        run->ptrace_reads++;
        run->total_hold += result->duration;
        run->longest_hold = MAX(run->longest_hold, result->duration);
        thread->risk.was_cut |= call_was_cut(request.task, &result->snapshot);
    }
    return result;
}

enum reading study_stopped(struct reader *reader, struct watched_thread *thread,
                           const struct system_call *asleep_in, const struct snapshot **snapshot)
{
    static const enum reading readings[] = {[HOLD_ASLEEP] = READ_ASLEEP,
                                            [HOLD_GONE] = READ_GONE,
                                            [HOLD_REFUSED] = READ_REFUSED,
                                            [HOLD_TIMED_OUT] = READ_RUNNING,
                                            [HOLD_WOULD_HARM] = READ_UNSAFE};
    for (int attempt = 1;; attempt++) {
        code_map_catch_up(thread->process->map);
        const struct hold_result *result = hold(reader, thread, asleep_in);
        if (result->status != HOLD_COPIED)
            return readings[result->status];
        *snapshot = &result->snapshot;

        /* Only a thread that makes system calls is misread from another CPU, and only it pays for the cure.
         */
        bool is_biased = !reader->options->single && !asleep_in && !thread->is_queued &&
                         !thread->makes_system_calls && result->snapshot.call.active;
        thread->makes_system_calls |= is_biased;
        bool will_do = study(reader, thread, *snapshot) && !is_biased;
        if (will_do || attempt == MOST_ATTEMPTS || (thread->risk.was_cut && !reader->options->may_harm))
            return READ_DONE;
    }
}
