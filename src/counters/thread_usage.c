#include "thread_usage.h"

#include "hstack/base/clock.h"
#include "hstack/base/text.h"

#include <errno.h>
#include <unistd.h>

uint64_t stat_tick_length(void)
{
    return SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
}

struct usage stat_usage(const struct task_stat *stat)
{
    return (struct usage){
        .known = true,
        .cpu_ns = (stat->user_ticks + stat->system_ticks) * stat_tick_length(),
        .user_ns = stat->user_ticks * stat_tick_length(),
        .system_ns = stat->system_ticks * stat_tick_length(),
        .minor_faults = stat->minor_faults,
        .major_faults = stat->major_faults,
    };
}

static struct task_id task_of(const struct thread_usage *gauge)
{
    return (struct task_id){gauge->thread->process->pid, gauge->thread->tid};
}

struct reading {
    struct task_stat stat;
    struct schedstat schedstat;
    struct usage lifetime;
    uint64_t time;
    bool has_kinds; /* of switches */
};

/* `status` costs as much as the other two files, and a sleeper has left a CPU as often as it was put on one.
 */
static bool read_task(struct task_id task, bool sparing, struct reading *reading)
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
    reading->has_kinds = !(sparing && usage->queued_known && reading->stat.state == 'S');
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

static void publish(struct thread_usage *gauge, const struct reading *reading)
{
    struct thread *thread = gauge->thread;
    uint64_t throttled_ns = thread->usage.throttled_ns;
    if (gauge->lacks_kinds && reading->has_kinds) {
        gauge->baseline.voluntary_switches = reading->lifetime.voluntary_switches;
        gauge->baseline.involuntary_switches = reading->lifetime.involuntary_switches;
        gauge->lacks_kinds = false;
    }
    thread->usage = usage_since(&reading->lifetime, &gauge->baseline);
    thread->usage.wall_ns = reading->time - gauge->since;
    thread->usage.throttled_ns = throttled_ns;
    thread->name = text_intern(reading->stat.name);
    thread->state_letter = reading->stat.state;
    gauge->last_seen = reading->schedstat;
}

void thread_usage_start(struct thread_usage *gauge, uint64_t born_from, bool sparing)
{
    struct reading reading;
    gauge->lost = !read_task(task_of(gauge), sparing, &reading);
    if (gauge->lost)
        return;
    gauge->start_ticks = reading.stat.start_ticks;
    gauge->born = gauge->start_ticks >= born_from;
    gauge->since = reading.time;
    if (gauge->born) {
        uint64_t birth = gauge->start_ticks * stat_tick_length(), uptime = clock_read(CLOCK_BOOTTIME);
        gauge->since -= uptime - MIN(uptime, birth);
    } else {
        gauge->baseline = reading.lifetime;
        gauge->lacks_kinds = !reading.has_kinds;
    }
    publish(gauge, &reading);
}

bool thread_usage_has_run(struct thread_usage *gauge)
{
    struct schedstat now;
    if (gauge->lost)
        return false;
    if (gauge->thread->state_letter == 'R' || !procfs_schedstat(task_of(gauge), &now) || now.runs == 0 ||
        now.runs != gauge->last_seen.runs || now.cpu_ns != gauge->last_seen.cpu_ns)
        return true;
    gauge->thread->usage.wall_ns = clock_now() - gauge->since;
    return false;
}

void thread_usage_refresh(struct thread_usage *gauge)
{
    struct reading reading;
    if (gauge->lost)
        return;
    if (!read_task(task_of(gauge), false, &reading))
        gauge->lost = errno == ENOENT || errno == ESRCH;
    else if (reading.stat.start_ticks != gauge->start_ticks)
        gauge->lost = true;
    else
        publish(gauge, &reading);
    if (gauge->lost)
        gauge->thread->state_letter = 'X';
}

void thread_usage_attach(struct thread_usage *gauge, struct event_set *events, bool from_exec)
{
    if (gauge->counters || gauge->lost)
        return;
    gauge->head_start = gauge->thread->usage;
    gauge->counters =
        event_set_attach(events, (struct counter_target){.tid = gauge->thread->tid, .from_exec = from_exec});
}

void thread_usage_count(struct thread_usage *gauge, struct event_set *events)
{
    struct thread *thread = gauge->thread;
    if (!thread->counts)
        thread->counts = xcalloc(events->list.count, sizeof *thread->counts);
    event_set_count(events, gauge->counters, &gauge->head_start, &thread->usage, thread->counts);
}
