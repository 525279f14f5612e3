/* Sends helpers to the CPUs where the active threads run, and unwinds the stacks that they bring. */
#include "visits.h"

#include "durations.h"

#include <sched.h>

/* The visits of short slots are planned ahead, as the end of a tick can fall into step with the target. */
#define LONGEST_PLANNED_SLOT (4 * MILLISECOND)
/* Other visits are spread out, as those that crowd behind a tick find the target held up by each other. */
#define SHORTEST_DELAY (100 * MICROSECOND)
#define LONGEST_DELAY (8 * MILLISECOND)
/* A stop that begins later than this after its poll was held up. */
#define STOP_DUE (LONGEST_DELAY + 2 * MILLISECOND)
/* A helper has found and copied its thread within this time, unless the CPU is crowded. */
#define VISIT_TIME (300 * MICROSECOND)

enum {
    MOST_VISITS_PER_TICK = 4, /* to one CPU */
    SLOTS_AHEAD = 1,
    MOST_SLOTS_OWED = 8,
    WANTED_SLOTS = 24,    /* a thread may be back on a CPU that it has left by the time of a visit */
    SLOTS_TO_MAKE_UP = 2, /* a smaller debt may be due to a visit that is under way */
};

static struct visited_cpu *cpu_at(struct visits *visits, int cpu)
{
    while (visits->cpus.count <= (size_t)cpu)
        VECTOR_PUSH(&visits->cpus, (struct visited_cpu){0});
    return &visits->cpus.items[cpu];
}

static struct stop_candidate candidate_of(struct live_thread *thread)
{
    return (struct stop_candidate){
        .task = thread->proc.task,
        .plan = thread->plan,
        .stack = thread->stack,
        .maps = &thread->process->space->maps,
        .may_be_late = live_thread_is_steady(thread),
        .generation = thread->process->space->generation,
        .heap = thread->method.copies_only_heap ? thread->heap_plan : live_thread_heap_plan(thread),
        .is_not_stopped = thread->method.copies_only_heap,
        .premise =
            stop_risk_premise(&thread->risk, thread->voluntary_switches, thread->polled_at + STOP_DUE)};
}

static bool is_candidate(const struct live_thread *thread, enum stop_kind kind)
{
    return thread->method.stops == kind && !thread->ended_at &&
           (thread->risk.safety != SAFETY_HARMFUL || thread->method.copies_only_heap);
}

/* A helper must find the thread within its own time slice, so the likeliest come first. */
static void list_candidates(struct visits *visits, const struct poller *poller, int cpu)
{
    enum { RUNS_HERE, RUNS_ELSEWHERE, SLEPT_HERE, SLEPT_ELSEWHERE, RANKS };
    visits->candidates.count = 0;
    for (int rank = 0; rank < RANKS; rank++)
        VECTOR_FOR_EACH (item, &poller->active) {
            struct live_thread *thread = *item;
            if (is_candidate(thread, STOPS_DISPLACED) && visits->candidates.count < MOST_CANDIDATES &&
                rank == (thread->is_asleep ? SLEPT_HERE : RUNS_HERE) + (thread->stat.cpu != cpu))
                VECTOR_PUSH(&visits->candidates, candidate_of(thread));
        }
}

static uint64_t random_up_to(uint64_t limit)
{
    return (uint64_t)(drand48() * (double)limit);
}

static uint64_t pick_moment(const struct schedule *schedule, uint64_t slot)
{
    uint64_t interval = schedule->interval, earliest = clock_now() + SHORTEST_DELAY;
    if (interval > LONGEST_PLANNED_SLOT)
        return earliest + random_up_to(MIN(interval, LONGEST_DELAY));
    uint64_t planned = schedule->start + slot * interval + random_up_to(interval);
    return planned >= earliest ? planned : earliest + random_up_to(LONGEST_DELAY);
}

static void send_visit(struct visits *visits, struct stop_request request)
{
    request.may_harm = visits->reader->options->may_harm;
    if (request.count && ptrace_helpers_send(visits->reader->helpers, &request))
        visits->collect_at = MAX(visits->collect_at, request.moment + VISIT_TIME);
}

/* All CPUs are visited at one moment. A stop often moves its thread to another CPU, where a later visit of
 * the same slot would count it twice. */
static void send_to_cpus(struct visits *visits, const struct poller *poller)
{
    uint64_t slot = visits->targets->slot;
    uint64_t last = slot + (visits->schedule->interval <= LONGEST_PLANNED_SLOT ? SLOTS_AHEAD : 0);
    visits->next_slot = MAX(visits->next_slot, slot - MIN(slot, MOST_SLOTS_OWED));
    for (int sent = 0; sent < MOST_VISITS_PER_TICK && visits->next_slot <= last; sent++) {
        uint64_t moment = pick_moment(visits->schedule, visits->next_slot++);
        for (int cpu = 0; cpu < (int)visits->cpus.count; cpu++) {
            const struct visited_cpu *visited = &visits->cpus.items[cpu];
            if (slot >= visited->wanted_until || visited->is_realtime)
                continue;
            list_candidates(visits, poller, cpu);
            send_visit(visits, (struct stop_request){cpu, moment, visits->candidates.items,
                                                     visits->candidates.count});
        }
    }
}

/* For a thread that no visit to a CPU can find, or that some have missed. A steady thread is missed by
 * chance, and not for where it is in its work, so a later stop is as good. */
static void send_to_thread(struct visits *visits, struct live_thread *thread)
{
    uint64_t interval = visits->reader->options->interval, moment = clock_now();
    bool is_remote = thread->method.stops == STOPS_REMOTE;
    double debt = thread->account.cpu_debt;
    bool is_due =
        is_remote ? debt + 1 + (double)SCHEDULER_TICK / (double)interval > 0 : debt >= SLOTS_TO_MAKE_UP;
    if (!is_due || thread->is_asleep || thread->method.uses_timer || !live_thread_is_steady(thread))
        return;
    struct stop_candidate candidate = candidate_of(thread);
    moment += is_remote ? 0 : SHORTEST_DELAY + random_up_to(MIN(interval, LONGEST_DELAY));
    send_visit(visits, (struct stop_request){is_remote ? ANY_CPU : thread->stat.cpu, moment, &candidate, 1});
}

void visits_send(struct visits *visits, const struct poller *poller)
{
    VECTOR_FOR_EACH (item, &poller->active) {
        struct live_thread *thread = *item;
        if (thread->stat.is_realtime && !thread->is_asleep)
            cpu_at(visits, thread->stat.cpu)->is_realtime = true;
        if (is_candidate(thread, STOPS_DISPLACED))
            cpu_at(visits, thread->stat.cpu)->wanted_until = visits->targets->slot + WANTED_SLOTS;
        if (thread->method.stops != STOPS_NONE)
            code_map_catch_up(thread->process->map);
    }
    send_to_cpus(visits, poller);
    VECTOR_FOR_EACH (visited, &visits->cpus)
        visited->is_realtime = false;
    /* In a crowd, only the thread that has just run is likely to be on its CPU. */
    VECTOR_FOR_EACH (thread, &poller->active)
        if (is_candidate(*thread, STOPS_REMOTE) ||
            (is_candidate(*thread, STOPS_DISPLACED) && (*thread)->has_gained_cpu))
            send_to_thread(visits, *thread);
}

static bool is_fair(const struct live_thread *thread, const struct stop_result *result)
{
    bool is_in_call = result->snapshot.call.active;
    if (thread->method.uses_timer)
        return is_in_call;
    return result->cpu != ANY_CPU || !is_in_call || live_thread_is_mostly_in_kernel(thread);
}

static void add_result(struct visits *visits, struct live_thread *thread, const struct stop_result *result,
                       const struct cpu_timer *timer, uint64_t slot)
{
    struct thread_reader *reader = visits->reader;
    const struct snapshot *snapshot = &result->snapshot;
    /* The maps must have been the same before the stop and after it. */
    if (!reader_unwind(reader, thread, snapshot) || result->generation != thread->process->space->generation)
        return;
    if (snapshot->arch)
        live_thread_note_depth(thread,
                               !cpu_timer_holds(timer, reader->walk.outermost_sp -
                                                           snapshot->registers.values[snapshot->arch->sp]));
    account_add_sample(&thread->account, &visits->targets->totals,
                       (struct account_sample){slot, reader_trace(reader, snapshot)});
}

void visits_collect(struct visits *visits, const struct cpu_timer *timer)
{
    visits->collect_at = 0;
    for (const struct stop_result *result; (result = ptrace_helpers_receive(visits->reader->helpers));) {
        struct live_thread *thread = targets_find(visits->targets, result->task);
        if (!thread || !thread->process->map)
            continue;
        enum reading reading = reader_note_stop(visits->reader, thread, result);
        if (reading == READ_REFUSED && !thread->ended_at)
            live_thread_end(thread, true, clock_now());
        if (reading == READ_DONE && is_fair(thread, result))
            add_result(visits, thread, result, timer, schedule_slot_at(visits->schedule, result->moment));
    }
}

void visits_free(struct visits *visits)
{
    VECTOR_FREE(&visits->cpus);
    VECTOR_FREE(&visits->candidates);
}
