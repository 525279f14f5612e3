/* Decides when each process's title and RSS are read. */
#include "hstack/counters/process_monitor.h"

#include "family_time.h"
#include "hstack/base/clock.h"
#include "hstack/os/process_title.h"
#include "hstack/os/procfs.h"

#include <unistd.h>

#define FIRST_TITLE_GAP (20 * MILLISECOND)
#define LONGEST_TITLE_GAP SECOND
/* Beyond this many processes, idle ones and children are read only at the start and the end. */
enum { MANY_PROCESSES = 64 };

struct watched_process {
    uint32_t living_threads;
    pid_t tid;         /* of its latest sample; the main thread may have exited, and then shows no memory */
    const char *name;  /* when its title was read; another one means an exec */
    uint64_t due, gap; /* for the next read of its title */
    bool has_run;      /* since its RSS was read */
};

struct process_monitor {
    struct listener listener;
    struct profile *profile;
    VECTOR(struct watched_process) watched; /* by process id */
    VECTOR(struct process *) due;
    bool watches_children;
    struct family_time first_family;
    size_t family_size;
};

static struct process_monitor *monitor_of(struct listener *listener)
{
    return CONTAINER_OF(listener, struct process_monitor, listener);
}

static struct watched_process *watched_of(struct process_monitor *monitor, const struct process *process)
{
    while (monitor->watched.count <= process->id)
        VECTOR_PUSH(&monitor->watched, (struct watched_process){0});
    return &monitor->watched.items[process->id];
}

static void forget_title_after_exec(struct process *process, const struct watched_process *watched)
{
    if (watched->name != process->name)
        process->title = process->command_line = NULL;
}

static void read_title(struct process *process, struct watched_process *watched)
{
    forget_title_after_exec(process, watched);
    if (watched->living_threads)
        process_title_read(process);
    watched->name = process->name;
    watched->gap = MIN(MAX(2 * watched->gap, FIRST_TITLE_GAP), LONGEST_TITLE_GAP);
    watched->due = clock_now() + watched->gap;
}

static uint64_t read_rss(struct task_id task)
{
    char text[160];
    procfs_read(task, "statm", text, sizeof text);
    return strtoull(text + strcspn(text, " "), NULL, 10) * (uint64_t)getpagesize();
}

static void read_processes(struct process_monitor *monitor, bool idle_too)
{
    VECTOR_FOR_EACH (item, &monitor->profile->processes) {
        struct process *process = *item;
        struct watched_process *watched = watched_of(monitor, process);
        if (!watched->living_threads || !(idle_too || watched->has_run))
            continue;
        read_title(process, watched);
        process->rss = read_rss((struct task_id){process->pid, process->pid})
                           ?: read_rss((struct task_id){process->pid, watched->tid});
        watched->has_run = false;
    }
}

static void read_children(struct process_monitor *monitor)
{
    struct profile *profile = monitor->profile;
    struct family_time now = family_time_read(profile);
    uint64_t known = monitor->first_family.most_ns + profile->total.cpu_ns;
    profile->run.children_cpu_ns = now.has_children ? now.least_ns - MIN(now.least_ns, known) : 0;
    monitor->family_size = now.size;
}

static void thread_added(struct listener *listener, struct thread *thread)
{
    if (thread_is_ended_tasks(thread))
        return;
    struct watched_process *watched = watched_of(monitor_of(listener), thread->process);
    watched->living_threads++;
    watched->tid = thread->tid;
}

static void thread_ended(struct listener *listener, struct thread *thread)
{
    struct watched_process *watched = watched_of(monitor_of(listener), thread->process);
    if (thread_is_ended_tasks(thread) || --watched->living_threads)
        return;
    forget_title_after_exec(thread->process, watched);
    thread->process->rss = 0;
}

/* A process may end before the run does, so the title of one that runs is read on the way. */
static void sample_added(struct listener *listener, const struct sample *sample)
{
    const struct tally_key *key = &sample->tally->key;
    if (key->state == STATE_WAITING)
        return;
    struct process_monitor *monitor = monitor_of(listener);
    struct process *process = key->thread->process;
    struct watched_process *watched = watched_of(monitor, process);
    watched->has_run = true;
    watched->tid = key->thread->tid;
    if (watched->due != NEVER && (watched->name != process->name || clock_now() >= watched->due)) {
        watched->due = NEVER;
        VECTOR_PUSH(&monitor->due, process);
    }
}

static struct error *tick_ended(struct listener *listener)
{
    struct process_monitor *monitor = monitor_of(listener);
    VECTOR_FOR_EACH (process, &monitor->due)
        read_title(*process, watched_of(monitor, *process));
    monitor->due.count = 0;
    return NULL;
}

/* Whether it is whole processes, without their children. */
static bool leaves_out_children(const struct profile *profile, const struct selection *selection)
{
    VECTOR_FOR_EACH (pid, &selection->pids) {
        bool is_process = false;
        VECTOR_FOR_EACH (process, &profile->processes)
            is_process |= (*process)->pid == *pid;
        if (!is_process)
            return false;
    }
    return !selection->children && !selection->all && !selection->cgroup && !selection->tids.count;
}

struct process_monitor *process_monitor_open(struct profile *profile, const struct selection *selection)
{
    struct process_monitor *monitor =
        NEW(struct process_monitor, {thread_added, thread_ended, sample_added, tick_ended}, profile);
    VECTOR_FOR_EACH (thread, &profile->threads)
        if (!(*thread)->ended)
            thread_added(&monitor->listener, *thread);
    VECTOR_PUSH(&profile->listeners, &monitor->listener);
    /* Until its exec, a command is a copy of hstack. */
    if (!selection->starts_at_exec)
        read_processes(monitor, true);
    if (profile->run.single)
        return monitor;
    VECTOR_FOR_EACH (process, &profile->processes)
        (*process)->first_rss = (*process)->rss;
    monitor->watches_children = leaves_out_children(profile, selection);
    if (monitor->watches_children)
        monitor->first_family = family_time_read(profile);
    monitor->family_size = monitor->first_family.size;
    return monitor;
}

void process_monitor_read(struct process_monitor *monitor)
{
    read_processes(monitor, monitor->profile->processes.count <= MANY_PROCESSES);
    if (monitor->watches_children && monitor->family_size <= MANY_PROCESSES)
        read_children(monitor);
}

void process_monitor_close(struct process_monitor *monitor)
{
    if (!monitor)
        return;
    if (!monitor->profile->run.single)
        read_processes(monitor, true);
    if (monitor->watches_children)
        read_children(monitor);
    profile_remove_listener(monitor->profile, &monitor->listener);
    VECTOR_FREE(&monitor->watched);
    VECTOR_FREE(&monitor->due);
    free(monitor);
}
