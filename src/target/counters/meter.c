#include "hstack/target/meter.h"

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

struct meter {
    struct listener listener;
    struct profile *profile;
    struct event_set events;
    bool events_were_named;
    struct totals *totals;
    pid_t command;
    uint64_t opened_ticks; /* as procfs gives the start of a thread */

    VECTOR(struct gauge) gauges; /* by thread id */
    VECTOR(uint32_t) watched, living;
    size_t next_watched, next_living;
    uint64_t last_tick, last_sweep;
    int64_t credit;

    struct throttles throttles;
    VECTOR(struct throttle *) process_throttles; /* by process id */
};

static struct meter *meter_of(struct listener *listener)
{
    return CONTAINER_OF(listener, struct meter, listener);
}

static void watch(struct meter *meter, struct gauge *gauge)
{
    if (!gauge->watched && !gauge->lost)
        VECTOR_PUSH(&meter->watched, gauge->thread->id);
    gauge->watched = true;
}

static struct throttle *process_throttle(struct meter *meter, const struct process *process)
{
    while (meter->process_throttles.count <= process->id) {
        pid_t pid = meter->profile->processes.items[meter->process_throttles.count]->pid;
        VECTOR_PUSH(&meter->process_throttles, throttles_find(&meter->throttles, pid));
    }
    return meter->process_throttles.items[process->id];
}

static void read_throttle(struct gauge *gauge, uint64_t now)
{
    gauge->thread->usage.throttled_ns = throttle_time(gauge->throttle, now) - gauge->throttle_baseline;
}

/* Why a sleeper gets counters only once it is seen to run; NULL if it gets them now. When descriptors may run
 * out, half of them are kept for the threads that turn out to need them. */
static const char *reason_to_defer(const struct meter *meter)
{
    if (meter->events.descriptors_used > meter->events.descriptor_budget / 2)
        return event_explain_refusal(&(struct perf_event_attr){0}, EMFILE);
    if (!meter->events_were_named && meter->living.count > CROWD)
        return "among so many threads, only those seen running are counted. Name events with -e to count "
               "all.";
    return NULL;
}

/* Start times are coarse: of those in the very tick of the opening, only latecomers are taken as newborn. */
static uint64_t born_from(const struct meter *meter, const struct thread *thread)
{
    if (meter->command)
        return thread->tid == meter->command ? NEVER : 0;
    return meter->opened_ticks + (meter->last_tick == 0);
}

static void thread_added(struct listener *listener, struct thread *thread)
{
    struct meter *meter = meter_of(listener);
    struct gauge *gauge = VECTOR_PUSH(&meter->gauges, (struct gauge){.thread = thread});
    VECTOR_PUSH(&meter->living, thread->id);
    gauge_start(gauge, born_from(meter, thread), meter->living.count > CROWD);
    totals_add_thread(meter->totals, gauge);
    gauge->throttle = process_throttle(meter, thread->process);
    gauge->throttle_baseline = throttle_time(gauge->throttle, meter->last_tick);

    bool is_command = thread->tid == meter->command && thread->id == 0;
    const char *deferral = is_command || thread->state_letter == 'R' ? NULL : reason_to_defer(meter);
    if (deferral)
        meter->events.deferral = deferral;
    else
        gauge_attach(gauge, &meter->events, is_command);
    if (is_command || thread->state_letter == 'R' || gauge->born)
        watch(meter, gauge);
}

static void thread_ended(struct listener *listener, struct thread *thread)
{
    struct meter *meter = meter_of(listener);
    struct gauge *gauge = &meter->gauges.items[thread->id];
    gauge_refresh(gauge); /* a zombie can still be read */
    gauge->lost = true;
    read_throttle(gauge, meter->last_tick);
    gauge_count(gauge, &meter->events);
    event_set_detach(&meter->events, TAKE(gauge->counters));
}

static void sample_added(struct listener *listener, const struct sample *sample)
{
    struct meter *meter = meter_of(listener);
    if (sample->tally->key.state != STATE_WAITING)
        watch(meter, &meter->gauges.items[sample->tally->key.thread->id]);
}

/* False once the thread need not be watched any more. A young one always is: it may yet be given a name. */
static bool refresh_watched(struct meter *meter, struct gauge *gauge, uint64_t now)
{
    if (now < gauge->due)
        return !gauge->lost;
    uint64_t age = now - MIN(now, gauge->since);
    bool has_run = gauge_has_run(gauge);
    gauge_refresh(gauge);
    if (has_run)
        gauge_attach(gauge, &meter->events, false);
    gauge->due = now + MIN(age / AGE_SHARE, LONGEST_REFRESH_GAP);
    return !gauge->lost && (has_run || age < 5 * SWEEP_GAP);
}

static void refresh_due_threads(struct meter *meter, uint64_t now, uint64_t cpu_limit)
{
    for (size_t left = meter->watched.count; left > 0; left--) {
        meter->next_watched %= meter->watched.count;
        uint32_t *id = &meter->watched.items[meter->next_watched];
        struct gauge *gauge = &meter->gauges.items[*id];
        bool is_due = now >= gauge->due;
        gauge->watched = refresh_watched(meter, gauge, now);
        if (gauge->watched)
            meter->next_watched++;
        else
            *id = meter->watched.items[--meter->watched.count];
        if (is_due && clock_read(CLOCK_THREAD_CPUTIME_ID) >= cpu_limit)
            return;
    }
}

/* A thread may run only between ticks, where no snapshot sees it. So each is looked at in its turn. */
static void sweep(struct meter *meter)
{
    while (meter->living.count) {
        meter->next_living %= meter->living.count;
        uint32_t *id = &meter->living.items[meter->next_living];
        struct gauge *gauge = &meter->gauges.items[*id];
        if (gauge->lost) {
            *id = meter->living.items[--meter->living.count];
            continue;
        }
        meter->next_living++;
        if (!gauge->watched && gauge_has_run(gauge))
            watch(meter, gauge);
        return;
    }
}

static struct error *tick_ended(struct listener *listener)
{
    struct meter *meter = meter_of(listener);
    uint64_t now = clock_now();
    meter->credit =
        MIN(meter->credit + (int64_t)((now - meter->last_tick) / TIME_SHARE), (int64_t)LARGEST_CREDIT);
    meter->last_tick = now;
    if (meter->credit <= 0)
        return NULL;
    /* Charged in CPU time: on a busy machine, waiting for a CPU must not use the budget up. */
    uint64_t used_before = clock_read(CLOCK_THREAD_CPUTIME_ID);
    if (now - meter->last_sweep >= SWEEP_GAP) {
        meter->last_sweep = now;
        sweep(meter);
    }
    refresh_due_threads(meter, now, used_before + (uint64_t)meter->credit);
    meter->credit -= (int64_t)(clock_read(CLOCK_THREAD_CPUTIME_ID) - used_before);
    /* A host that stalls this CPU once is charged here too, and must not stop the readings for long. */
    meter->credit = MAX(meter->credit, -(int64_t)LARGEST_CREDIT);
    return NULL;
}

struct error *meter_open(struct profile *profile, const struct selection *selection, const char *events,
                         struct meter **out)
{
    struct event_set set;
    struct error *error = event_set_open(&set, profile, events ? events : USUAL_EVENTS);
    if (error)
        return error;
    VECTOR_FOR_EACH (event, &profile->events)
        event->named = events;
    struct meter *meter = NEW(
        struct meter, .listener = {thread_added, thread_ended, sample_added, tick_ended}, .profile = profile,
        .events = set, .events_were_named = events,
        .command = selection->starts_at_exec ? selection->pids.items[0] : 0, .throttles = {.proc = "/proc"});
    meter->totals = totals_new(&meter->events, selection);
    meter->opened_ticks = clock_read(CLOCK_BOOTTIME) / stat_tick_length();
    VECTOR_PUSH(&profile->listeners, &meter->listener);
    *out = meter;
    return NULL;
}

void meter_read(struct meter *meter)
{
    uint64_t now = clock_now();
    totals_read(meter->totals);
    VECTOR_FOR_EACH (gauge, &meter->gauges) {
        if (gauge->thread->ended)
            continue;
        if (gauge->watched || gauge_has_run(gauge))
            gauge_refresh(gauge);
        read_throttle(gauge, now);
        gauge_count(gauge, &meter->events);
    }
    totals_publish(meter->totals);
}

void meter_keep_totals_only(struct meter *meter)
{
    VECTOR_FOR_EACH (gauge, &meter->gauges)
        event_set_detach(&meter->events, TAKE(gauge->counters));
    meter->events.attaches_no_more = true;
}

void meter_close(struct meter *meter)
{
    if (!meter)
        return;
    __auto_type listeners = &meter->profile->listeners;
    size_t kept = 0;
    VECTOR_FOR_EACH (listener, listeners)
        if (*listener != &meter->listener)
            listeners->items[kept++] = *listener;
    listeners->count = kept;

    VECTOR_FOR_EACH (gauge, &meter->gauges)
        event_set_detach(&meter->events, gauge->counters);
    totals_free(meter->totals);
    event_set_close(&meter->events);
    throttles_free(&meter->throttles);
    VECTOR_FREE(&meter->gauges);
    VECTOR_FREE(&meter->watched);
    VECTOR_FREE(&meter->living);
    VECTOR_FREE(&meter->process_throttles);
    free(meter);
}
