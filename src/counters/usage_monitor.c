/* Decides when each thread's usage is read, within a budget of CPU time. */
#include "hstack/counters/usage_monitor.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "throttle.h"
#include "totals.h"

#include <errno.h>

#define SUMMARY_EVENTS "cycles,instructions,cache-misses"
#define DEFAULT_EVENTS "cycles,instructions,cache-references,cache-misses,branches,branch-misses"

/* A thread's files vanish when it exits, so active threads are read during the run too. */
#define LONGEST_REFRESH_GAP (200 * MILLISECOND)
#define LARGEST_CREDIT (2 * MILLISECOND)
#define IDLE_CHECK_GAP (10 * MILLISECOND)
#define YOUNG_AGE (50 * MILLISECOND) /* a thread this young may still set its name */
enum {
    TIME_SHARE = 50,    /* the budget is this fraction of the run */
    AGE_SHARE = 16,     /* a thread that exits loses at most this fraction of its figures */
    MANY_THREADS = 128, /* beyond this, sleeping threads are read less, and get default counters late */
};

/* Thread ids, visited in turn. */
struct round_robin {
    VECTOR(uint32_t) ids;
    size_t next;
};

struct process_throttle {
    bool looked_up;
    struct throttle *throttle;
};

struct ended_task {
    uint64_t key; /* its tid */
    struct task_lifetime lifetime;
};

struct usage_monitor {
    struct listener listener;
    struct profile *profile;
    struct event_set events;
    bool events_were_named, counts_threads;
    struct totals *totals;
    pid_t command;
    uint64_t opened_ticks; /* in the unit of a stat file's starttime */

    VECTOR(struct thread_usage *) entries; /* by thread id; NULL before the first read and after the end */
    size_t entry_count;                    /* of those that are not NULL */
    VECTOR(uint32_t) unread;               /* new threads, oldest first */
    TABLE(struct ended_task) ended;        /* threads that ended but were still in procfs, as after an exec */
    struct round_robin active, living;
    uint64_t last_tick, last_idle_check;
    int64_t credit; /* CPU time that may still be spent */

    struct throttles throttles;
    VECTOR(struct process_throttle) process_throttles; /* by process id */
};

static struct usage_monitor *monitor_of(struct listener *listener)
{
    return CONTAINER_OF(listener, struct usage_monitor, listener);
}

/* The budget counts CPU time, so that waiting for a CPU on a busy machine does not use it up. */
static uint64_t cpu_time(void)
{
    return clock_read(CLOCK_THREAD_CPUTIME_ID);
}

static struct thread_usage *current_entry(struct usage_monitor *monitor, struct round_robin *list)
{
    list->next %= list->ids.count;
    return monitor->entries.items[list->ids.items[list->next]];
}

static void drop_current(struct round_robin *list)
{
    list->ids.items[list->next] = list->ids.items[--list->ids.count];
}

static void mark_active(struct usage_monitor *monitor, struct thread_usage *entry)
{
    if (!entry->active && !entry->gone)
        VECTOR_PUSH(&monitor->active.ids, entry->thread->id);
    entry->active = true;
}

static struct throttle *throttle_of(struct usage_monitor *monitor, const struct process *process)
{
    while (monitor->process_throttles.count <= process->id)
        VECTOR_PUSH(&monitor->process_throttles, (struct process_throttle){0});
    struct process_throttle *known = &monitor->process_throttles.items[process->id];
    if (!known->looked_up)
        *known = (struct process_throttle){true, throttles_find(&monitor->throttles, process->pid)};
    return known->throttle;
}

static void read_throttle(struct thread_usage *entry, uint64_t now)
{
    entry->thread->usage.throttled_ns = throttle_time(entry->throttle, now) - entry->throttle_baseline;
}

static void attach_counters(struct usage_monitor *monitor, struct thread_usage *entry, bool from_exec)
{
    if (monitor->counts_threads)
        thread_usage_attach(entry, &monitor->events, from_exec);
}

/* Why a sleeping thread gets its counters only once it is seen to run; NULL if it gets them now. */
static const char *reason_to_defer(const struct usage_monitor *monitor)
{
    if (monitor->events.descriptors_are_scarce)
        return event_explain_error(&(struct perf_event_attr){0}, EMFILE);
    if (!monitor->events_were_named && monitor->entry_count > MANY_THREADS)
        return "among so many threads, only those seen running are counted. Name events with -e to count "
               "all.";
    return NULL;
}

/* The earliest starttime of a thread that was born during the run. starttime is coarse: a thread with the
 * very value of the run's start counts as new only if the first tick did not find it. */
static uint64_t born_from(const struct usage_monitor *monitor, const struct thread *thread)
{
    if (monitor->command)
        return thread->tid == monitor->command ? NEVER : 0;
    return monitor->opened_ticks + (monitor->last_tick == 0);
}

static void start_thread(struct usage_monitor *monitor, struct thread *thread)
{
    struct thread_usage *entry = monitor->entries.items[thread->id] =
        NEW(struct thread_usage, .thread = thread);
    monitor->entry_count++;
    struct ended_task *earlier = TABLE_FIND(&monitor->ended, (uint64_t)thread->tid);
    thread_usage_start(entry, born_from(monitor, thread), monitor->entry_count > MANY_THREADS,
                       earlier ? &earlier->lifetime : NULL);
    if (earlier)
        TABLE_REMOVE(&monitor->ended, earlier);
    if (entry->gone)
        return;
    VECTOR_PUSH(&monitor->living.ids, thread->id);
    totals_add_thread(monitor->totals, entry);
    entry->throttle = throttle_of(monitor, thread->process);
    entry->throttle_baseline = throttle_time(entry->throttle, monitor->last_tick);

    bool is_command = thread->tid == monitor->command && thread->id == 0;
    bool runs = is_command || thread->state_letter == 'R';
    const char *deferral = runs ? NULL : reason_to_defer(monitor);
    if (deferral)
        monitor->events.deferral = deferral;
    else
        attach_counters(monitor, entry, is_command);
    if (runs || entry->born || entry->after_exec)
        mark_active(monitor, entry);
}

/* A thread that appears during the run counts from its birth, so its first read can wait for the budget. If
 * it exits before that, it costs nothing. */
static void thread_added(struct listener *listener, struct thread *thread)
{
    struct usage_monitor *monitor = monitor_of(listener);
    VECTOR_PUSH(&monitor->entries, NULL);
    if (thread->tid == ENDED_TASKS_TID)
        return;
    if (monitor->last_tick == 0 || thread->tid == monitor->command)
        start_thread(monitor, thread);
    else
        VECTOR_PUSH(&monitor->unread, thread->id);
}

static void free_entry(struct usage_monitor *monitor, struct thread_usage *entry)
{
    if (entry)
        event_set_detach(&monitor->events, entry->counters);
    free(entry);
}

static void thread_ended(struct listener *listener, struct thread *thread)
{
    struct usage_monitor *monitor = monitor_of(listener);
    struct thread_usage *entry = TAKE(monitor->entries.items[thread->id]);
    if (!entry)
        return;
    uint64_t used_before = cpu_time();
    thread_usage_refresh(entry); /* a zombie can still be read */
    read_throttle(entry, monitor->last_tick);
    thread_usage_count(entry, &monitor->events);
    if (!entry->gone)
        TABLE_ROW(&monitor->ended, (uint64_t)thread->tid)->lifetime = entry->lifetime;
    free_entry(monitor, entry);
    monitor->entry_count--;
    monitor->credit -= (int64_t)(cpu_time() - used_before);
}

static void sample_added(struct listener *listener, const struct sample *sample)
{
    struct usage_monitor *monitor = monitor_of(listener);
    const struct tally_key *key = &sample->tally->key;
    struct thread_usage *entry = monitor->entries.items[key->thread->id];
    if (entry && key->state != STATE_WAITING)
        mark_active(monitor, entry);
    if (key->state == STATE_RUNNING && !monitor->profile->run.sampled_event)
        totals_add_sampled_cpu(monitor->totals, key->thread, sample->weight);
}

static void start_unread_threads(struct usage_monitor *monitor, uint64_t cpu_limit)
{
    size_t kept = 0;
    bool has_time = true;
    VECTOR_FOR_EACH (id, &monitor->unread) {
        struct thread *thread = monitor->profile->threads.items[*id];
        if (thread->ended)
            continue;
        if (has_time) {
            start_thread(monitor, thread);
            has_time = cpu_time() < cpu_limit;
        } else {
            monitor->unread.items[kept++] = *id;
        }
    }
    monitor->unread.count = kept;
}

/* False once the thread has become idle, or has gone. */
static bool refresh_active(struct usage_monitor *monitor, struct thread_usage *entry, uint64_t now)
{
    if (now < entry->due)
        return !entry->gone;
    uint64_t age = now - MIN(now, entry->since);
    bool has_run = thread_usage_has_run(entry);
    thread_usage_refresh(entry);
    if (has_run)
        attach_counters(monitor, entry, false);
    entry->due = now + MIN(age / AGE_SHARE, LONGEST_REFRESH_GAP);
    return !entry->gone && (has_run || age < YOUNG_AGE);
}

static void refresh_due_threads(struct usage_monitor *monitor, uint64_t now, uint64_t cpu_limit)
{
    for (size_t left = monitor->active.ids.count; left > 0; left--) {
        struct thread_usage *entry = current_entry(monitor, &monitor->active);
        bool is_due = entry && now >= entry->due;
        if (entry && (entry->active = refresh_active(monitor, entry, now)))
            monitor->active.next++;
        else
            drop_current(&monitor->active);
        if (is_due && cpu_time() >= cpu_limit)
            return;
    }
}

/* A thread may run only between ticks, where no snapshot sees it. So idle threads are checked in turn. */
static void check_next_idle_thread(struct usage_monitor *monitor)
{
    while (monitor->living.ids.count) {
        struct thread_usage *entry = current_entry(monitor, &monitor->living);
        if (!entry || entry->gone) {
            drop_current(&monitor->living);
            continue;
        }
        monitor->living.next++;
        if (!entry->active && thread_usage_has_run(entry))
            mark_active(monitor, entry);
        return;
    }
}

static struct error *tick_ended(struct listener *listener)
{
    struct usage_monitor *monitor = monitor_of(listener);
    uint64_t now = clock_now();
    /* The debt has a limit too: time in which the hypervisor stalled this CPU is charged as CPU time. */
    int64_t largest = (int64_t)LARGEST_CREDIT, earned = (int64_t)((now - monitor->last_tick) / TIME_SHARE);
    monitor->credit = MIN(MAX(monitor->credit, -largest) + earned, largest);
    monitor->last_tick = now;
    if (monitor->credit <= 0)
        return NULL;

    uint64_t used_before = cpu_time();
    if (now - monitor->last_idle_check >= IDLE_CHECK_GAP) {
        monitor->last_idle_check = now;
        check_next_idle_thread(monitor);
    }
    /* New threads get half of the credit, so that a flood of them cannot starve the others. */
    start_unread_threads(monitor, used_before + (uint64_t)monitor->credit / 2);
    refresh_due_threads(monitor, now, used_before + (uint64_t)monitor->credit);
    monitor->credit -= (int64_t)(cpu_time() - used_before);
    return NULL;
}

static const char *default_events(enum counters_shown shown)
{
    return shown == COUNTERS_NONE ? NULL : shown == COUNTERS_SUMMARY ? SUMMARY_EVENTS : DEFAULT_EVENTS;
}

struct error *usage_monitor_open(struct profile *profile, const struct selection *selection,
                                 const char *events, enum counters_shown shown, struct usage_monitor **out)
{
    struct event_set set;
    struct error *error = event_set_open(&set, profile, events ? events : default_events(shown));
    if (error)
        return error;
    VECTOR_FOR_EACH (event, &profile->events)
        event->named = events;
    struct usage_monitor *monitor = NEW(
        struct usage_monitor, .listener = {thread_added, thread_ended, sample_added, tick_ended},
        .profile = profile, .events = set, .events_were_named = events,
        .counts_threads = shown != COUNTERS_TOTALS,
        .command = selection->starts_at_exec ? selection->pids.items[0] : 0, .throttles = {.proc = "/proc"});
    bool may_inherit = events || shown == COUNTERS_TABLE || shown == COUNTERS_TOTALS;
    monitor->totals = totals_new(&monitor->events, selection, may_inherit);
    monitor->opened_ticks = clock_read(CLOCK_BOOTTIME) / procfs_tick_ns();
    VECTOR_PUSH(&profile->listeners, &monitor->listener);
    *out = monitor;
    return NULL;
}

void usage_monitor_read(struct usage_monitor *monitor)
{
    start_unread_threads(monitor, NEVER);
    uint64_t now = clock_now();
    totals_read(monitor->totals);
    VECTOR_FOR_EACH (entry, &monitor->entries) {
        if (!*entry)
            continue;
        if ((*entry)->active || thread_usage_has_run(*entry))
            thread_usage_refresh(*entry);
        read_throttle(*entry, now);
        thread_usage_count(*entry, &monitor->events);
    }
    totals_publish(monitor->totals);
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

    VECTOR_FOR_EACH (entry, &monitor->entries)
        free_entry(monitor, *entry);
    totals_free(monitor->totals);
    event_set_close(&monitor->events);
    throttles_free(&monitor->throttles);
    VECTOR_FREE(&monitor->entries);
    VECTOR_FREE(&monitor->unread);
    TABLE_FREE(&monitor->ended);
    VECTOR_FREE(&monitor->active.ids);
    VECTOR_FREE(&monitor->living.ids);
    VECTOR_FREE(&monitor->process_throttles);
    free(monitor);
}
