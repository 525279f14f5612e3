/* Reads one thread's usage from its schedstat, stat and status files. */
#include "thread_usage.h"

#include "hstack/base/clock.h"
#include "hstack/base/text.h"

#include <errno.h>

struct usage stat_usage(const struct task_stat *stat)
{
    return (struct usage){
        .known = true,
        .cpu_ns = (stat->user_ticks + stat->system_ticks) * procfs_tick_ns(),
        .user_ns = stat->user_ticks * procfs_tick_ns(),
        .system_ns = stat->system_ticks * procfs_tick_ns(),
        .minor_faults = stat->minor_faults,
        .major_faults = stat->major_faults,
    };
}

static struct task_id task_of(const struct thread_usage *entry)
{
    return (struct task_id){entry->thread->process->pid, entry->thread->tid};
}

struct task_reading {
    struct task_stat stat;
    struct schedstat schedstat;
    struct usage lifetime;
    uint64_t time;
    bool has_kinds; /* it divides the switches into voluntary and involuntary */
};

/* `status` costs as much as the other two files together. For a sleeping thread it can be skipped: its
 * switches equal schedstat's count of runs. */
static bool read_task(struct task_id task, bool skips_status, struct task_reading *reading)
{
    /* schedstat comes first: whatever the thread does after this will show as a change in it. */
    reading->time = clock_now();
    if (!procfs_schedstat(task, &reading->schedstat))
        reading->schedstat = (struct schedstat){0};
    if (!procfs_stat(task, &reading->stat))
        return false;

    struct usage *usage = &reading->lifetime;
    *usage = stat_usage(&reading->stat);
    usage->queued_known = reading->schedstat.runs > 0;
    if (usage->queued_known) {
        usage->cpu_ns = reading->schedstat.cpu_ns;
        usage->queued_ns = reading->schedstat.queued_ns;
        usage->switches = reading->schedstat.runs;
    }
    reading->has_kinds = !(skips_status && usage->queued_known && reading->stat.state == 'S');
    if (!reading->has_kinds)
        return true;
    struct task_status status;
    if (!procfs_status(task, &status))
        return false;
    usage->voluntary_switches = status.voluntary_switches;
    usage->involuntary_switches = status.involuntary_switches;
    usage->switches = status.voluntary_switches + status.involuntary_switches;
    return true;
}

static void publish(struct thread_usage *entry, const struct task_reading *reading)
{
    struct thread *thread = entry->thread;
    uint64_t throttled_ns = thread->usage.throttled_ns;
    if (entry->lacks_kinds && reading->has_kinds) {
        entry->baseline.voluntary_switches = reading->lifetime.voluntary_switches;
        entry->baseline.involuntary_switches = reading->lifetime.involuntary_switches;
        entry->lacks_kinds = false;
    }
    thread->usage = usage_since(&reading->lifetime, &entry->baseline);
    thread->usage.wall_ns = reading->time - entry->since;
    thread->usage.throttled_ns = throttled_ns;
    if (!thread->has_runtime_name)
        thread->name = text_intern(reading->stat.name);
    thread->state_letter = reading->stat.state;
    entry->last_seen = reading->schedstat;
    entry->lifetime = (struct task_lifetime){reading->stat.start_ticks, reading->time, reading->lifetime};
}

void thread_usage_start(struct thread_usage *entry, uint64_t born_from, bool skips_status,
                        const struct task_lifetime *earlier)
{
    struct task_reading reading;
    entry->gone = !read_task(task_of(entry), skips_status, &reading);
    if (entry->gone)
        return;
    entry->after_exec = earlier && earlier->start_ticks == reading.stat.start_ticks;
    entry->born = reading.stat.start_ticks >= born_from;
    entry->since = reading.time;
    if (entry->after_exec) {
        entry->since = earlier->read_at;
        entry->baseline = earlier->usage;
    } else if (entry->born) {
        uint64_t birth = reading.stat.start_ticks * procfs_tick_ns(), uptime = clock_read(CLOCK_BOOTTIME);
        entry->since -= uptime - MIN(uptime, birth);
    } else {
        entry->baseline = reading.lifetime;
        entry->lacks_kinds = !reading.has_kinds;
    }
    publish(entry, &reading);
}

bool thread_usage_has_run(struct thread_usage *entry)
{
    struct schedstat now;
    if (entry->gone)
        return false;
    if (entry->thread->state_letter == 'R' || !procfs_schedstat(task_of(entry), &now) || now.runs == 0 ||
        now.runs != entry->last_seen.runs || now.cpu_ns != entry->last_seen.cpu_ns)
        return true;
    entry->thread->usage.wall_ns = clock_now() - entry->since;
    return false;
}

void thread_usage_refresh(struct thread_usage *entry)
{
    struct task_reading reading;
    if (entry->gone)
        return;
    if (!read_task(task_of(entry), false, &reading))
        entry->gone = errno == ENOENT || errno == ESRCH;
    else if (reading.stat.start_ticks != entry->lifetime.start_ticks)
        entry->gone = true;
    else
        publish(entry, &reading);
    if (entry->gone)
        entry->thread->state_letter = 'X';
}

void thread_usage_attach(struct thread_usage *entry, struct event_set *events, bool from_exec)
{
    if (entry->counters || entry->gone)
        return;
    entry->before_counters = entry->thread->usage;
    entry->counters =
        event_set_attach(events, (struct counter_target){.tid = entry->thread->tid, .from_exec = from_exec});
}

void thread_usage_count(struct thread_usage *entry, struct event_set *events)
{
    struct thread *thread = entry->thread;
    if (events->list.count == 0)
        return;
    if (!thread->counts)
        thread->counts = xcalloc(events->list.count, sizeof *thread->counts);
    event_set_count(events, entry->counters, &entry->before_counters, &thread->usage, thread->counts);
}
