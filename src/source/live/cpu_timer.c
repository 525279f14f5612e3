/* Opens the cpu-clock events of a run, and hands their samples to the threads' accounts. */
#include "cpu_timer.h"

#include "durations.h"

/* A longer slot gets several samples, of which one is kept at random. */
#define LONG_SLOT_PERIOD (10 * MILLISECOND)
/* A timer on a thread costs it an interrupt of some microseconds for each sample. */
#define SHORTEST_PERIOD (250 * MICROSECOND)
/* A command is likely to start short-lived processes, before there is time to adapt. */
#define COMMAND_PERIOD MILLISECOND
/* A run is taken to see at least this much CPU time. */
#define LEAST_CPU (300 * MILLISECOND)

enum {
    MOST_SAMPLES_PER_SLOT = 16,
    /* A timer on a thread loses the part of a period that is left when the thread or the run ends. With this
     * many periods for each thread, that is under 3% of its time. */
    PERIODS_PER_THREAD = 20,
    /* A change of period loses those parts too, so it must be worth it. */
    SPEED_UP_AT = 2,
    SLOW_DOWN_AT = 8,
    MOST_CHANGES_PER_TICK = 2, /* of period; each interrupts a CPU, and waits for it */
};

static uint64_t longest_period(uint64_t interval)
{
    return MAX(MIN(interval, LONG_SLOT_PERIOD), interval / MOST_SAMPLES_PER_SLOT);
}

struct error *cpu_timer_open(struct cpu_timer *timer, const struct targets *targets,
                             const struct selection *selection, uint64_t interval)
{
    struct live_events *events = &timer->events;
    timer->interval = interval;
    timer->rate = timer_rate_choose(interval, longest_period(interval));
    struct error *error = live_events_open(events, targets->profile, targets->store, selection, "cpu-clock",
                                           timer->rate.period);
    if (error)
        return error;
    timer->reach = event_rings_attributes(events->rings)->exclude_kernel ? TIMER_USER_CODE : TIMER_ALL_CODE;
    events->is_per_cpu = event_rings_watch_cpus(events->rings);
    if (!events->is_per_cpu) {
        timer->rate = timer_rate_choose_for_thread(
            interval, selection->starts_at_exec ? COMMAND_PERIOD : longest_period(interval));
        live_events_change_period(events, timer->rate.period);
    }
    return NULL;
}

void cpu_timer_close(struct cpu_timer *timer)
{
    if (timer->events.selection)
        live_events_close(&timer->events);
    VECTOR_FREE(&timer->cpus);
    *timer = (struct cpu_timer){0};
}

static void sample_cpus_of(struct cpu_timer *timer, pid_t tid, int last_cpu)
{
    cpu_set_t cpus;
    bool is_known = sched_getaffinity(tid, sizeof cpus, &cpus) == 0;
    if (is_known && last_cpu < CPU_SETSIZE)
        CPU_SET((size_t)last_cpu, &cpus);
    event_rings_sample_cpus(timer->events.rings, is_known ? &cpus : NULL);
}

void cpu_timer_add_process(struct cpu_timer *timer, const struct process_entry *entry)
{
    if (timer->reach == TIMER_NONE)
        return;
    bool is_command = id_list_has(&timer->events.commands, entry->pid);
    error_free(live_events_add_process(&timer->events, entry, is_command));
    if (timer->events.is_per_cpu && (is_command || entry->named))
        sample_cpus_of(timer, entry->pid, CPU_SETSIZE);
}

static struct timed_cpu *cpu_at(struct cpu_timer *timer, size_t cpu)
{
    while (timer->cpus.count <= cpu)
        VECTOR_PUSH(&timer->cpus, (struct timed_cpu){thinning_start_early(timer->rate)});
    return &timer->cpus.items[cpu];
}

bool cpu_timer_cover(struct cpu_timer *timer, struct live_thread *thread)
{
    struct live_events *events = &timer->events;
    struct task_id task = thread->proc.task;
    if (timer->reach == TIMER_NONE)
        return false;
    /* Its affinity may change at any time. */
    if (events->is_per_cpu &&
        (!thread->has_met_timer || !event_rings_samples_cpu(events->rings, thread->stat.cpu)))
        sample_cpus_of(timer, task.tid, thread->stat.cpu);
    if (events->is_per_cpu && !live_thread_is_steady(thread))
        cpu_at(timer, (size_t)thread->stat.cpu)->has_sleeper = true;
    const struct task *known = task_table_task(&events->replay.table, task.tid);
    bool is_watched = known && known->is_watched, is_first = !thread->has_met_timer;
    thread->has_met_timer = true;
    if (is_watched || !is_first || live_events_watch_thread(events, task))
        return is_watched;
    timer->watched_threads++;
    /* No record has told of what this thread has mapped so far. */
    if (!events->is_per_cpu)
        recorded_space_catch_up(task_table_program(&events->replay.table, task.pid)->space);
    return true;
}

static void vary_periods(struct cpu_timer *timer)
{
    unsigned changes = 0;
    for (size_t left = timer->cpus.count; left && changes < MOST_CHANGES_PER_TICK; left--) {
        size_t number = timer->next_varied++ % timer->cpus.count;
        struct timed_cpu *cpu = &timer->cpus.items[number];
        uint64_t period = timer_phase_next(&cpu->phase, timer->rate, clock_now(), cpu->has_sleeper);
        if (period)
            event_rings_restart_cpu(timer->events.rings, (int)number, period);
        changes += period != 0;
        cpu->has_sleeper &= !period;
    }
}

static void add_sample(struct cpu_timer *timer, struct targets *targets, const struct live_sample *sample,
                       uint64_t slot)
{
    struct task *task = sample->task;
    struct program *program = task->program;
    struct task_id id = {program->pid, task->tid};
    struct live_thread *thread = targets_find(targets, id);
    /* A thread that turns up with a sample which is thinned out needs no place in the profile. */
    struct thinning unknown = {0};
    timer->cpu_ns += timer->rate.period;
    struct thinning *thinning = timer->events.is_per_cpu ? &cpu_at(timer, sample->cpu)->thinning
                                : thread                 ? &thread->thinning
                                                         : &unknown;
    if (!thinning_keeps(thinning, timer->rate))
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
    targets->profile->run.timer_reads++;
    account_add_sample(&thread->account, &targets->totals, (struct account_sample){slot, trace});
}

static void adapt_period(struct cpu_timer *timer, bool must_change)
{
    uint64_t threads = timer->watched_threads + timer->events.replay.table.births;
    uint64_t interval = timer->duty.is_halved ? timer->interval / 2 : timer->interval;
    uint64_t longest = longest_period(interval), period = timer->rate.period;
    uint64_t fair = MAX(timer->cpu_ns, LEAST_CPU) / PERIODS_PER_THREAD / MAX(threads, 1);
    uint64_t wanted = MIN(MAX(fair, SHORTEST_PERIOD), longest);
    bool slows_down =
        timer->cpu_ns > LEAST_CPU && fair >= SLOW_DOWN_AT * period && SPEED_UP_AT * period <= longest;
    if (SPEED_UP_AT * wanted > period && !slows_down && !must_change)
        return;
    timer->rate = timer_rate_choose_for_thread(interval, wanted);
    live_events_change_period(&timer->events, timer->rate.period);
    timer->paused_at = 0;
}

void cpu_timer_adjust(struct cpu_timer *timer, uint64_t runs)
{
    struct live_events *events = &timer->events;
    if (timer->reach == TIMER_NONE)
        return;
    if (events->is_per_cpu) {
        vary_periods(timer);
        return;
    }
    bool was_halved = timer->duty.is_halved;
    uint64_t now = clock_now(),
             count = events->replay.table.living_selected * event_rings_cpu_count(events->rings);
    duty_cycle_update(&timer->duty, (struct duty_facts){now, timer->interval, runs, count});
    adapt_period(timer, timer->duty.is_halved != was_halved);
    if (timer->duty.is_paused != (timer->paused_at != 0)) {
        event_rings_pause(events->rings, timer->duty.is_paused);
        timer->paused_at = timer->duty.is_paused ? now : 0;
    }
}

void cpu_timer_drain(struct cpu_timer *timer, struct targets *targets, const struct schedule *schedule)
{
    if (timer->reach == TIMER_NONE)
        return;
    /* A command is sampled from its exec, which comes a moment before the start. */
    uint64_t earliest = timer->events.selection->starts_at_exec ? 0 : schedule->start;
    struct live_sample sample;
    for (uint64_t horizon = clock_now(); live_events_next(&timer->events, horizon, &sample);)
        /* An event that was opened during a pause is not paused. */
        if (sample.fields.time >= earliest && (!timer->paused_at || sample.fields.time < timer->paused_at))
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
