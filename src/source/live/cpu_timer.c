/* Opens the cpu-clock events of a run, and hands their samples to the threads' accounts. */
#include "cpu_timer.h"

#include "hstack/unwind/heap_frames.h"

#include "hstack/base/clock.h"

struct error *cpu_timer_open(struct cpu_timer *timer, const struct targets *targets,
                             const struct selection *selection, uint64_t interval)
{
    struct live_events *events = &timer->events;
    struct timer_rate rate = timer_rate_choose(interval, timer_longest_period(interval));
    struct error *error =
        live_events_open(events, targets->profile, targets->store, selection, "cpu-clock", rate.period);
    if (error)
        return error;
    timer->reach = event_rings_attributes(events->rings)->exclude_kernel ? TIMER_USER_CODE : TIMER_ALL_CODE;
    events->is_per_cpu = event_rings_watch_cpus(events->rings);
    if (events->is_per_cpu)
        timer->on_cpus = (struct per_cpu_timers){events->rings, rate};
    else
        timer->on_threads = per_thread_timers_start(events, interval);
    return NULL;
}

void cpu_timer_close(struct cpu_timer *timer)
{
    if (timer->events.selection)
        live_events_close(&timer->events);
    VECTOR_FREE(&timer->on_cpus.cpus);
    *timer = (struct cpu_timer){0};
}

void cpu_timer_add_process(struct cpu_timer *timer, const struct process_entry *entry)
{
    if (timer->reach == TIMER_NONE)
        return;
    bool is_command = id_list_has(&timer->events.commands, entry->pid);
    error_free(live_events_add_process(&timer->events, entry, is_command));
    if (timer->events.is_per_cpu && (is_command || entry->named))
        per_cpu_timers_cover_process(&timer->on_cpus, entry->pid);
}

bool cpu_timer_cover(struct cpu_timer *timer, struct live_thread *thread)
{
    struct live_events *events = &timer->events;
    struct task_id task = thread->proc.task;
    if (timer->reach == TIMER_NONE)
        return false;
    if (events->is_per_cpu)
        per_cpu_timers_cover(&timer->on_cpus, thread);
    const struct task *known = task_table_task(&events->replay.table, task.tid);
    bool is_watched = known && known->is_watched, is_first = !thread->has_met_timer;
    thread->has_met_timer = true;
    /* A thread whose events cannot be opened is left to ptrace. */
    if (is_watched || !is_first || live_events_watch_thread(events, task))
        return is_watched;
    if (!events->is_per_cpu) {
        timer->on_threads.watched_threads++;
        /* No record has told of what this thread has mapped so far. */
        recorded_space_catch_up(task_table_program(&events->replay.table, task.pid)->space);
    }
    return true;
}

static void add_sample(struct cpu_timer *timer, struct targets *targets, const struct live_sample *sample,
                       uint64_t slot)
{
    struct task *task = sample->task;
    struct program *program = task->program;
    struct task_id id = {program->pid, task->tid};
    struct live_thread *thread = targets_find(targets, id);
    /* A thread that turns up with a sample which is thinned out needs no place in the profile. */
    if (timer->events.is_per_cpu ? !per_cpu_timers_keep(&timer->on_cpus, sample)
                                 : !per_thread_timers_keep(&timer->on_threads, sample, thread))
        return;
    if (!thread)
        thread = targets_add_sampled(targets, id, program->parent, program->name, task->name);
    if (!thread->polled_at || thread->ended_at)
        live_thread_rename(thread, task->name);
    if (thread->method.stops != STOPS_NONE && !thread->method.uses_timer)
        return;

    const struct trace *trace = replay_trace(&timer->events.replay, program,
                                             event_rings_attributes(timer->events.rings), &sample->fields);
    live_thread_note_depth(thread, trace->end == TRACE_COPY_ENDED);
    if (heap_frames_exist(program->map)) {
        trace = heap_frames_mark_missing(program->map, trace);
        /* The records tell of an exec sooner than the process's own maps are read again. */
        if (thread->process->map && !heap_frames_exist(thread->process->map))
            thread->process->next_refresh = 0;
    }
    targets->profile->run.timer_reads++;
    account_add_sample(&thread->account, &targets->totals, (struct account_sample){slot, trace});
}

void cpu_timer_adjust(struct cpu_timer *timer, uint64_t runs)
{
    if (timer->events.is_per_cpu)
        per_cpu_timers_vary(&timer->on_cpus);
    else if (timer->reach != TIMER_NONE)
        per_thread_timers_adjust(&timer->on_threads, runs);
}

void cpu_timer_drain(struct cpu_timer *timer, struct targets *targets, const struct schedule *schedule)
{
    if (timer->reach == TIMER_NONE)
        return;
    /* A command is sampled from its exec, which comes a moment before the start. */
    uint64_t earliest = timer->events.selection->starts_at_exec ? 0 : schedule->start;
    struct live_sample sample;
    for (uint64_t horizon = clock_now(); live_events_next(&timer->events, horizon, &sample);)
        if (sample.fields.time >= earliest)
            add_sample(timer, targets, &sample, schedule_slot_at(schedule, sample.fields.time));
    live_events_check_losses(&timer->events);
}

bool cpu_timer_wait(struct cpu_timer *timer, uint64_t until)
{
    if (timer->reach != TIMER_NONE)
        return event_rings_wait(timer->events.rings, until);
    clock_sleep_until(until);
    return clock_now() >= until;
}

bool cpu_timer_holds(const struct cpu_timer *timer, uint64_t stack_size)
{
    return timer->reach != TIMER_NONE &&
           2 * stack_size < event_rings_attributes(timer->events.rings)->sample_stack_user;
}
