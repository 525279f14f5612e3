#include "hstack/counters/usage_monitor.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "throttle.h"
#include "totals.h"

#include <errno.h>

#define USUAL_EVENTS "cycles,instructions,cache-references,cache-misses,branches,branch-misses"

/* A thread's files vanish with it, so those that run are read now and then, within a budget of time. */
#define LONGEST_REFRESH_GAP (200 * MILLISECOND)
#define LARGEST_CREDIT (2 * MILLISECOND)
#define SWEEP_GAP (10 * MILLISECOND)
enum {
    TIME_SHARE = 50, /* the budget is this fraction of the run */
    AGE_SHARE = 16,  /* a thread that ends loses at most this fraction of its figures */
    CROWD = 128,     /* beyond so many, sleepers are read sparingly, and get the usual counters late */
};

struct usage_monitor {
    struct listener listener;
    struct profile *profile;
    struct event_set events;
    bool events_were_named;
    struct totals *totals;
    pid_t command;
    uint64_t opened_ticks; /* as procfs gives the start of a thread */

    VECTOR(struct thread_usage) gauges; /* by thread id */
    VECTOR(uint32_t) watched, living;
    size_t next_watched, next_living;
    uint64_t last_tick, last_sweep;
    int64_t credit;

    struct throttles throttles;
    VECTOR(struct throttle *) process_throttles; /* by process id */
};

static struct usage_monitor *monitor_of(struct listener *listener)
{
    return CONTAINER_OF(listener, struct usage_monitor, listener);
}

static void watch(struct usage_monitor *monitor, struct thread_usage *gauge)
{
    if (!gauge->watched && !gauge->lost)
        VECTOR_PUSH(&monitor->watched, gauge->thread->id);
    gauge->watched = true;
}

static struct throttle *process_throttle(struct usage_monitor *monitor, const struct process *process)
{
    while (monitor->process_throttles.count <= process->id) {
        pid_t pid = monitor->profile->processes.items[monitor->process_throttles.count]->pid;
        VECTOR_PUSH(&monitor->process_throttles, throttles_find(&monitor->throttles, pid));
    }
    return monitor->process_throttles.items[process->id];
}

static void read_throttle(struct thread_usage *gauge, uint64_t now)
{
    gauge->thread->usage.throttled_ns = throttle_time(gauge->throttle, now) - gauge->throttle_baseline;
}

/* Why a sleeper gets counters only once it is seen to run; NULL if it gets them now. When descriptors may run
 * out, half of them are kept for the threads that turn out to need them. */
static const char *reason_to_defer(const struct usage_monitor *monitor)
{
    if (monitor->events.descriptors_used > monitor->events.descriptor_budget / 2)
        return event_explain_refusal(&(struct perf_event_attr){0}, EMFILE);
    if (!monitor->events_were_named && monitor->living.count > CROWD)
        return "among so many threads, only those seen running are counted. Name events with -e to count "
               "all.";
    return NULL;
}

/* Start times are coarse: of those in the very tick of the opening, only latecomers are taken as newborn. */
static uint64_t born_from(const struct usage_monitor *monitor, const struct thread *thread)
{
    if (monitor->command)
        return thread->tid == monitor->command ? NEVER : 0;
    return monitor->opened_ticks + (monitor->last_tick == 0);
}

static void thread_added(struct listener *listener, struct thread *thread)
{
    struct usage_monitor *monitor = monitor_of(listener);
    struct thread_usage *gauge = VECTOR_PUSH(&monitor->gauges, (struct thread_usage){.thread = thread});
    VECTOR_PUSH(&monitor->living, thread->id);
    thread_usage_start(gauge, born_from(monitor, thread), monitor->living.count > CROWD);
    totals_add_thread(monitor->totals, gauge);
    gauge->throttle = process_throttle(monitor, thread->process);
    gauge->throttle_baseline = throttle_time(gauge->throttle, monitor->last_tick);

    bool is_command = thread->tid == monitor->command && thread->id == 0;
    const char *deferral = is_command || thread->state_letter == 'R' ? NULL : reason_to_defer(monitor);
    if (deferral)
        monitor->events.deferral = deferral;
    else
        thread_usage_attach(gauge, &monitor->events, is_command);
    if (is_command || thread->state_letter == 'R' || gauge->born)
        watch(monitor, gauge);
}

static void thread_ended(struct listener *listener, struct thread *thread)
{
    struct usage_monitor *monitor = monitor_of(listener);
    struct thread_usage *gauge = &monitor->gauges.items[thread->id];
    thread_usage_refresh(gauge); /* a zombie can still be read */
    gauge->lost = true;
    read_throttle(gauge, monitor->last_tick);
    thread_usage_count(gauge, &monitor->events);
    event_set_detach(&monitor->events, TAKE(gauge->counters));
}

static void sample_added(struct listener *listener, const struct sample *sample)
{
    struct usage_monitor *monitor = monitor_of(listener);
    if (sample->tally->key.state != STATE_WAITING)
        watch(monitor, &monitor->gauges.items[sample->tally->key.thread->id]);
}

/* False once the thread need not be watched any more. A young one always is: it may yet be given a name. */
static bool refresh_watched(struct usage_monitor *monitor, struct thread_usage *gauge, uint64_t now)
{
    if (now < gauge->due)
        return !gauge->lost;
    uint64_t age = now - MIN(now, gauge->since);
    bool has_run = thread_usage_has_run(gauge);
    thread_usage_refresh(gauge);
    if (has_run)
        thread_usage_attach(gauge, &monitor->events, false);
    gauge->due = now + MIN(age / AGE_SHARE, LONGEST_REFRESH_GAP);
    return !gauge->lost && (has_run || age < 5 * SWEEP_GAP);
}

static void refresh_due_threads(struct usage_monitor *monitor, uint64_t now, uint64_t cpu_limit)
{
    for (size_t left = monitor->watched.count; left > 0; left--) {
        monitor->next_watched %= monitor->watched.count;
        uint32_t *id = &monitor->watched.items[monitor->next_watched];
        struct thread_usage *gauge = &monitor->gauges.items[*id];
        bool is_due = now >= gauge->due;
        gauge->watched = refresh_watched(monitor, gauge, now);
        if (gauge->watched)
            monitor->next_watched++;
        else
            *id = monitor->watched.items[--monitor->watched.count];
        if (is_due && clock_read(CLOCK_THREAD_CPUTIME_ID) >= cpu_limit)
            return;
    }
}

/* A thread may run only between ticks, where no snapshot sees it. So each is looked at in its turn. */
static void sweep(struct usage_monitor *monitor)
{
    while (monitor->living.count) {
        monitor->next_living %= monitor->living.count;
        uint32_t *id = &monitor->living.items[monitor->next_living];
        struct thread_usage *gauge = &monitor->gauges.items[*id];
        if (gauge->lost) {
            *id = monitor->living.items[--monitor->living.count];
            continue;
        }
        monitor->next_living++;
        if (!gauge->watched && thread_usage_has_run(gauge))
            watch(monitor, gauge);
        return;
    }
}

static struct error *tick_ended(struct listener *listener)
{
    struct usage_monitor *monitor = monitor_of(listener);
    uint64_t now = clock_now();
    monitor->credit =
        MIN(monitor->credit + (int64_t)((now - monitor->last_tick) / TIME_SHARE), (int64_t)LARGEST_CREDIT);
    monitor->last_tick = now;
    if (monitor->credit <= 0)
        return NULL;
    /* Charged in CPU time: on a busy machine, waiting for a CPU must not use the budget up. */
    uint64_t used_before = clock_read(CLOCK_THREAD_CPUTIME_ID);
    if (now - monitor->last_sweep >= SWEEP_GAP) {
        monitor->last_sweep = now;
        sweep(monitor);
    }
    refresh_due_threads(monitor, now, used_before + (uint64_t)monitor->credit);
    monitor->credit -= (int64_t)(clock_read(CLOCK_THREAD_CPUTIME_ID) - used_before);
    /* A host that stalls this CPU once is charged here too, and must not stop the readings for long. */
    monitor->credit = MAX(monitor->credit, -(int64_t)LARGEST_CREDIT);
    return NULL;
}

struct error *usage_monitor_open(struct profile *profile, const struct selection *selection,
                                 const char *events, struct usage_monitor **out)
{
    struct event_set set;
    struct error *error = event_set_open(&set, profile, events ? events : USUAL_EVENTS);
    if (error)
        return error;
    VECTOR_FOR_EACH (event, &profile->events)
        event->named = events;
    struct usage_monitor *monitor = NEW(
        struct usage_monitor, .listener = {thread_added, thread_ended, sample_added, tick_ended},
        .profile = profile, .events = set, .events_were_named = events,
        .command = selection->starts_at_exec ? selection->pids.items[0] : 0, .throttles = {.proc = "/proc"});
    monitor->totals = totals_new(&monitor->events, selection);
    monitor->opened_ticks = clock_read(CLOCK_BOOTTIME) / stat_tick_length();
    VECTOR_PUSH(&profile->listeners, &monitor->listener);
    *out = monitor;
    return NULL;
}

void usage_monitor_read(struct usage_monitor *monitor)
{
    uint64_t now = clock_now();
    totals_read(monitor->totals);
    VECTOR_FOR_EACH (gauge, &monitor->gauges) {
        if (gauge->thread->ended)
            continue;
        if (gauge->watched || thread_usage_has_run(gauge))
            thread_usage_refresh(gauge);
        read_throttle(gauge, now);
        thread_usage_count(gauge, &monitor->events);
    }
    totals_publish(monitor->totals);
}

void usage_monitor_keep_totals_only(struct usage_monitor *monitor)
{
    VECTOR_FOR_EACH (gauge, &monitor->gauges)
        event_set_detach(&monitor->events, TAKE(gauge->counters));
    monitor->events.attaches_no_more = true;
}

void usage_monitor_close(struct usage_monitor *monitor)
{
    if (!monitor)
        return;
    __auto_type listeners = &monitor->profile->listeners;
    size_t kept = 0;
    VECTOR_FOR_EACH (listener, listeners)
        if (*listener != &monitor->listener)
            listeners->items[kept++] = *listener;
    listeners->count = kept;

    VECTOR_FOR_EACH (gauge, &monitor->gauges)
        event_set_detach(&monitor->events, gauge->counters);
    totals_free(monitor->totals);
    event_set_close(&monitor->events);
    throttles_free(&monitor->throttles);
    VECTOR_FREE(&monitor->gauges);
    VECTOR_FREE(&monitor->watched);
    VECTOR_FREE(&monitor->living);
    VECTOR_FREE(&monitor->process_throttles);
    free(monitor);
}
