/* Works out a run's totals. Each source can only fall short, so the largest counts: the sum of the threads;
 * each process's own figures, which include its exited threads; inherited counters; and a command's rusage.
 */
#include "totals.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/file.h"
#include "hstack/base/table.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* The most threads that get inherited counters. */
enum { ANCESTOR_LIMIT = 64 };

enum { BASIC_CLOCK, BASIC_MINOR_FAULTS, BASIC_MAJOR_FAULTS, BASIC_SWITCHES, BASIC_COUNT };

static const uint64_t basic_configs[BASIC_COUNT] = {PERF_COUNT_SW_TASK_CLOCK, PERF_COUNT_SW_PAGE_FAULTS_MIN,
                                                    PERF_COUNT_SW_PAGE_FAULTS_MAJ,
                                                    PERF_COUNT_SW_CONTEXT_SWITCHES};

/* A thread that was there at the start. Its counters include all of its descendants. */
struct ancestor {
    struct counter basics[BASIC_COUNT];
    struct counter *counters;
};

/* By pid, because each exec adds a process to the profile while the kernel's figures go on. */
struct process_account {
    uint64_t key;
    bool is_readable; /* all of its threads are selected, and it is still in procfs */
    uint64_t start_ticks;
    struct usage baseline, usage;
    struct usage of_earlier; /* processes that had this pid before */
    struct usage of_threads; /* for sum_processes */
    uint64_t sampled_cpu_ns;
    bool has_ended_tasks; /* its samples may include children that it has reaped */
};

struct totals {
    struct event_set *events;
    bool selects_threads;
    uint64_t since, read_at;
    TABLE(struct process_account) processes;

    bool inherits;
    struct counter_plan basic_plans[BASIC_COUNT];
    VECTOR(struct ancestor) ancestors;

    pid_t command;
    struct usage command_baseline;
};

struct totals *totals_new(struct event_set *events, const struct selection *selection, bool may_inherit)
{
    struct totals *totals = NEW(struct totals, .events = events, .selects_threads = selection->tids.count > 0,
                                .command = selection->starts_at_exec ? selection->pids.items[0] : 0);
    totals->inherits = may_inherit && (selection->starts_at_exec || selection->children) &&
                       !totals->selects_threads && !selection->all && !selection->cgroup;
    for (size_t i = 0; totals->inherits && i < BASIC_COUNT; i++)
        totals->basic_plans[i] = counter_plan_make(&(struct perf_event_attr){
            .size = sizeof(struct perf_event_attr), .type = PERF_TYPE_SOFTWARE, .config = basic_configs[i]});
    return totals;
}

static void stop_inheriting(struct totals *totals)
{
    VECTOR_FOR_EACH (ancestor, &totals->ancestors) {
        for (size_t i = 0; i < BASIC_COUNT; i++)
            counter_close(&ancestor->basics[i]);
        event_set_detach(totals->events, ancestor->counters);
    }
    VECTOR_FREE(&totals->ancestors);
    totals->inherits = false;
}

void totals_free(struct totals *totals)
{
    stop_inheriting(totals);
    TABLE_FREE(&totals->processes);
    free(totals);
}

static void add_ancestor(struct totals *totals, pid_t tid)
{
    if (totals->ancestors.count == ANCESTOR_LIMIT) {
        stop_inheriting(totals);
        return;
    }
    struct counter_target target = {.tid = tid, .from_exec = tid == totals->command, .with_offspring = true};
    struct ancestor ancestor = {.counters = event_set_attach(totals->events, target)};
    bool is_spare = !totals->events->descriptors_are_scarce;
    for (size_t i = 0; i < BASIC_COUNT; i++) {
        counter_open(&ancestor.basics[i], &totals->basic_plans[i], target);
        is_spare &= counter_is_spare(&ancestor.basics[i]);
    }
    VECTOR_PUSH(&totals->ancestors, ancestor);
    if (!is_spare)
        stop_inheriting(totals);
}

static bool read_process(const struct process_account *account, struct usage *lifetime)
{
    char path[32], text[1024];
    struct task_stat stat;
    clockid_t clock;
    pid_t pid = (pid_t)account->key;
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    if (clock_getcpuclockid(pid, &clock))
        return false;
    uint64_t cpu_ns = clock_read(clock);
    if (file_read_small(AT_FDCWD, path, text, sizeof text) <= 0 || !procfs_parse_stat(text, &stat) ||
        stat.start_ticks != account->start_ticks)
        return false;
    *lifetime = stat_usage(&stat);
    lifetime->cpu_ns = cpu_ns;
    return true;
}

static struct process_account *account_of(struct totals *totals, const struct process *process)
{
    return TABLE_ROW(&totals->processes, (uint64_t)process->pid);
}

void totals_add_sampled_cpu(struct totals *totals, const struct thread *thread, uint64_t cpu_ns)
{
    struct process_account *account = account_of(totals, thread->process);
    account->sampled_cpu_ns += cpu_ns;
    account->has_ended_tasks |= thread->tid == ENDED_TASKS_TID;
}

void totals_add_thread(struct totals *totals, const struct thread_usage *entry)
{
    const struct thread *thread = entry->thread;
    if (!totals->since)
        totals->since = clock_now();
    if (totals->inherits && !entry->born && !entry->after_exec)
        add_ancestor(totals, thread->tid);
    if (thread->tid == totals->command && !totals->command_baseline.known)
        totals->command_baseline = entry->baseline;

    if (thread->tid != thread->process->pid || totals->selects_threads)
        return;
    struct process_account *account = account_of(totals, thread->process);
    if (account->is_readable && account->start_ticks == entry->lifetime.start_ticks)
        return;
    usage_add(&account->of_earlier, &account->usage);
    account->baseline = account->usage = (struct usage){0};
    account->start_ticks = entry->lifetime.start_ticks;
    account->is_readable = entry->born || read_process(account, &account->baseline);
}

void totals_read(struct totals *totals)
{
    totals->read_at = clock_now();
    if (!totals->since)
        totals->since = totals->read_at;
    VECTOR_FOR_EACH (account, &totals->processes) {
        struct usage lifetime;
        account->is_readable = account->is_readable && read_process(account, &lifetime);
        if (account->is_readable)
            account->usage = usage_since(&lifetime, &account->baseline);
    }
}

static void raise_to(struct usage *usage, const struct usage *other)
{
    const struct usage *divided =
        other->user_ns + other->system_ns > usage->user_ns + usage->system_ns ? other : usage;
    usage->cpu_ns = MAX(usage->cpu_ns, other->cpu_ns);
    if (divided->user_ns + divided->system_ns >= usage->cpu_ns / 2)
        usage_divide_cpu(usage, divided->user_ns, divided->system_ns);
    else /* the division is known for too little of the time */
        usage_divide_cpu(usage, 0, 0);
    usage->minor_faults = MAX(usage->minor_faults, other->minor_faults);
    usage->major_faults = MAX(usage->major_faults, other->major_faults);
    usage->voluntary_switches = MAX(usage->voluntary_switches, other->voluntary_switches);
    usage->involuntary_switches = MAX(usage->involuntary_switches, other->involuntary_switches);
    usage->switches = MAX(usage->switches, other->switches);
}

/* With `uses_samples`, processes that have exited count with at least the CPU time of their samples. They are
 * compared as one sum: samples are right on average, but not for each short process. */
static struct usage sum_processes(struct totals *totals, bool uses_samples, struct usage *of_threads)
{
    VECTOR_FOR_EACH (account, &totals->processes)
        account->of_threads = (struct usage){0};
    VECTOR_FOR_EACH (thread, &totals->events->profile->threads) {
        if (!(*thread)->usage.known)
            continue;
        usage_add(&account_of(totals, (*thread)->process)->of_threads, &(*thread)->usage);
        usage_add(of_threads, &(*thread)->usage);
    }
    struct usage total = {0};
    uint64_t exited_read_ns = 0, exited_sampled_ns = 0;
    VECTOR_FOR_EACH (account, &totals->processes) {
        struct usage sum = account->of_threads, of_processes = account->of_earlier;
        usage_add(&of_processes, &account->usage);
        raise_to(&sum, &of_processes);
        usage_add(&total, &sum);
        if (!account->is_readable || account->has_ended_tasks) {
            exited_read_ns += sum.cpu_ns;
            exited_sampled_ns += account->sampled_cpu_ns;
        }
    }
    if (uses_samples && exited_sampled_ns > exited_read_ns)
        raise_to(&total, &(struct usage){.cpu_ns = total.cpu_ns + exited_sampled_ns - exited_read_ns});
    return total;
}

static uint64_t timeval_ns(struct timeval time)
{
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_usec * MICROSECOND;
}

/* The rusage of a command that has exited, with the children that it waited for. WNOWAIT leaves it a zombie.
 */
static struct usage command_usage(const struct totals *totals)
{
    siginfo_t ended = {0};
    struct rusage used;
    if (!totals->command ||
        syscall(SYS_waitid, P_PID, totals->command, &ended, WEXITED | WNOHANG | WNOWAIT, &used) ||
        !ended.si_pid)
        return (struct usage){0};
    struct usage lifetime = {
        .known = true,
        .cpu_ns = timeval_ns(used.ru_utime) + timeval_ns(used.ru_stime),
        .user_ns = timeval_ns(used.ru_utime),
        .system_ns = timeval_ns(used.ru_stime),
        .minor_faults = used.ru_minflt,
        .major_faults = used.ru_majflt,
        .voluntary_switches = used.ru_nvcsw,
        .involuntary_switches = used.ru_nivcsw,
        .switches = used.ru_nvcsw + used.ru_nivcsw,
    };
    return usage_since(&lifetime, &totals->command_baseline);
}

static struct usage inherited_usage(const struct totals *totals)
{
    uint64_t sums[BASIC_COUNT] = {0};
    VECTOR_FOR_EACH (ancestor, &totals->ancestors)
        for (size_t i = 0; i < BASIC_COUNT; i++)
            sums[i] += counter_read(&ancestor->basics[i], &totals->basic_plans[i]).value;
    return (struct usage){.cpu_ns = sums[BASIC_CLOCK],
                          .minor_faults = sums[BASIC_MINOR_FAULTS],
                          .major_faults = sums[BASIC_MAJOR_FAULTS],
                          .switches = sums[BASIC_SWITCHES]};
}

static struct event_count inherited_count(const struct totals *totals, size_t index)
{
    struct event_count sum = NO_COUNTS_YET;
    VECTOR_FOR_EACH (ancestor, &totals->ancestors) {
        struct event_count part = {0};
        if (ancestor->counters)
            part = counter_read(&ancestor->counters[index], &totals->events->list.items[index].plan);
        event_count_add(&sum, &part);
    }
    return sum;
}

/* `unseen` is what the total has beyond the sum of the threads. */
static struct event_count summed_count(const struct totals *totals, size_t index, const struct usage *unseen)
{
    const struct profile *profile = totals->events->profile;
    struct event_count sum = NO_COUNTS_YET;
    VECTOR_FOR_EACH (thread, &profile->threads) {
        if ((*thread)->tid != ENDED_TASKS_TID)
            event_count_add(&sum, (*thread)->counts ? &(*thread)->counts[index] : &(struct event_count){0});
    }

    const struct planned_event *planned = &totals->events->list.items[index];
    /* No fallback covers the switches of exited threads: procfs keeps no sum of them for a process. */
    if (!planned->fallback || event_needs_kernel(&planned->plan.attributes))
        sum.partial |= unseen->cpu_ns > profile->total.cpu_ns / 50 + 10 * MILLISECOND;
    /* Counters outlive their threads, so they stand unless procfs shows clearly more. */
    if (planned->fallback && (planned->fallback(unseen) > sum.value / 50 || planned->plan.part_count == 0))
        sum.value = MAX(sum.value, planned->fallback(&profile->total));
    return sum;
}

/* rusage includes what a command did before its exec, and the counters do not. If the difference is no more
 * than that, the counters are used. */
static void start_at_exec(const struct totals *totals, struct usage *total, const struct usage *inherited)
{
    enum { MOST_FAULTS = 200, MOST_SWITCHES = 4 };
    if (total->minor_faults <= inherited->minor_faults + MOST_FAULTS)
        total->minor_faults = inherited->minor_faults;
    if (totals->basic_plans[BASIC_SWITCHES].part_count &&
        total->switches <= inherited->switches + MOST_SWITCHES)
        total->switches = inherited->switches;
    total->involuntary_switches = MIN(total->involuntary_switches, total->switches);
    total->voluntary_switches = MIN(total->voluntary_switches, total->switches - total->involuntary_switches);
}

void totals_publish(struct totals *totals)
{
    struct profile *profile = totals->events->profile;
    struct usage waited = command_usage(totals), inherited = inherited_usage(totals);
    bool uses_samples = !waited.known && !inherited.cpu_ns && !totals->selects_threads;
    struct usage of_threads = {0}, total = sum_processes(totals, uses_samples, &of_threads);
    raise_to(&total, &waited);
    /* The kernel detaches the counters at the exec of a set-user-ID program, such as sudo. */
    bool were_detached = inherited.cpu_ns + total.cpu_ns / 4 + 5 * MILLISECOND < total.cpu_ns;
    raise_to(&total, &inherited);
    if (waited.known && inherited.minor_faults && !were_detached)
        start_at_exec(totals, &total, &inherited);
    total.wall_ns = totals->read_at - totals->since;
    profile->total = total;

    struct usage unseen = usage_since(&total, &of_threads);
    for (size_t i = 0; i < profile->events.count; i++) {
        struct event_count count = inherited_count(totals, i);
        profile->events.items[i].total =
            count.known && !were_detached ? count : summed_count(totals, i, &unseen);
    }
}
