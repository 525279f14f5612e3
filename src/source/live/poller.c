/* Polls the threads of the live processes, at a cost that follows those that have run. */
#include "poller.h"

#include "durations.h"
#include "hstack/os/live_space.h"

/* With fewer threads, asking each is as cheap as asking the process's clock. */
enum { FEWEST_FOR_CLOCK = 32 };

/* A thread that has run this often, and for this part of its life, is taken to be active from the start. */
enum { FEWEST_RUNS = 4, LEAST_ACTIVE_PART = 1000 };

static double in_slots(const struct poller *poller, uint64_t time)
{
    return (double)time / (double)poller->reader->options->interval;
}

static void add_poll(struct poller *poller, struct live_thread *thread, struct account_poll poll)
{
    poll.slot = poller->targets->slot;
    poll.elapsed = in_slots(poller, poller->now - thread->polled_at);
    thread->polled_at = poller->now;
    thread->has_gained_cpu = poll.cpu > 0;
    if (thread->is_asleep) {
        poll.trace = thread->trace;
        poll.wait = thread->wait;
        poll.has_slept = true;
        poller->has_owned_wait |= poll.wait->owner || poll.wait->unseen_owner;
        if (poll.wait->kind == WAIT_MUTEX || poll.wait->kind == WAIT_RWLOCK || poll.wait->kind == WAIT_LOCK)
            VECTOR_PUSH(&poller->behind_lock, thread);
    }
    if (poller->is_counting)
        account_add_poll(&thread->account, &poller->targets->totals, poll);
    else
        thread->cpu_before_run += poll.cpu;
    if (thread->moved_at)
        VECTOR_PUSH(&poller->active, thread);
}

static void add_unmoved(struct poller *poller, struct live_thread *thread)
{
    if (thread->moved_at && poller->now - thread->moved_at > ACTIVE_FOR) {
        thread->moved_at = 0;
        proc_files_keep(&thread->proc, PROC_SYSCALL);
    }
    add_poll(poller, thread, (struct account_poll){.is_unmoved = true, .link = LINK_UNMOVED});
}

static bool is_unmoved(struct poller *poller, struct live_thread *thread, const struct schedstat *before)
{
    if (!thread->is_asleep || thread->awaits_stop || !progress_equal(before, &thread->progress))
        return false;
    if (poller->now < thread->recheck_at && before->cpu_ns)
        return true;
    thread->recheck_at = poller->now + (thread->moved_at ? ACTIVE_RECHECK : IDLE_RECHECK);
    return !proc_files_is_awake(&thread->proc);
}

/* Some kernels keep no schedstat. */
static struct schedstat scheduler_totals(const struct live_thread *thread)
{
    struct schedstat totals = thread->progress;
    if (!totals.cpu_ns)
        totals.cpu_ns = (thread->stat.user_ticks + thread->stat.system_ticks) * procfs_tick_ns();
    return totals;
}

static uint64_t gain(uint64_t now, uint64_t before)
{
    return now - MIN(now, before);
}

/* A thread that was born during the run counts from zero, and any other from its first poll. */
static void set_baseline(struct poller *poller, struct live_thread *thread)
{
    uint64_t age = gain(clock_read(CLOCK_BOOTTIME), thread->stat.start_ticks * procfs_tick_ns());
    bool is_born = poller->is_counting && thread->stat.start_ticks >= poller->targets->start_ticks;
    thread->counted = is_born ? (struct schedstat){0} : scheduler_totals(thread);
    if (thread->counted.runs >= FEWEST_RUNS && thread->counted.cpu_ns >= age / LEAST_ACTIVE_PART)
        thread->moved_at = poller->now;
    thread->cpu_before_run = in_slots(poller, thread->counted.cpu_ns);
    thread->polled_at = poller->now - (is_born ? MIN(age, poller->reader->options->interval) : 0);
}

static uint64_t count_sleeps(const struct poller *poller, struct live_thread *thread)
{
    uint64_t before = thread->sleeps;
    uint64_t stops =
        thread->own_stops + (uint64_t)STOPS_UNDER_WAY * ptrace_helpers_are_busy(poller->reader->helpers);
    thread->voluntary_switches = proc_files_sleeps(&thread->proc);
    thread->sleeps = MAX(before, gain(thread->voluntary_switches, stops));
    return thread->sleeps - before;
}

static void add_load(struct thread_load *load, uint64_t cpu_ns, uint64_t sleeps)
{
    load->cpu_ns += (double)cpu_ns;
    load->sleeps += (double)sleeps;
    double kept = MIN(1, (double)SECOND / MAX(1, load->cpu_ns));
    load->cpu_ns *= kept;
    load->sleeps *= kept;
}

/* Each sleep ends a run. So where the count of sleeps has not been read, that of runs is a bound on it. */
static enum sample_link link_since_poll(bool was_asleep, bool is_asleep, struct schedstat gained,
                                        uint64_t sleeps)
{
    if (!gained.runs && !gained.cpu_ns)
        return LINK_UNMOVED;
    if (was_asleep ? gained.runs > 1 : is_asleep ? gained.runs : sleeps)
        return LINK_UNSEEN_SLEEP;
    return is_asleep ? LINK_FELL_ASLEEP : LINK_NO_SLEEP;
}

static void add_moved(struct poller *poller, struct live_thread *thread, bool was_asleep)
{
    bool is_first = !thread->polled_at;
    if (is_first)
        set_baseline(poller, thread);
    struct schedstat totals = scheduler_totals(thread), before = thread->counted;
    uint64_t cpu = gain(totals.cpu_ns, before.cpu_ns), runs = gain(totals.runs, before.runs);
    /* The status file is dear, and a sleeper's count can wait. */
    uint64_t sleeps =
        !thread->is_asleep && (runs || is_first || was_asleep) ? count_sleeps(poller, thread) : 0;
    add_load(&thread->load, is_first ? totals.cpu_ns : cpu, sleeps);
    if (thread->is_asleep || sleeps)
        stop_risk_note_switch(&thread->risk, poller->now);
    if (!thread->is_asleep || runs || thread->awaits_stop)
        thread->moved_at = poller->now;
    thread->counted = totals;
    poller->runs += runs;
    poller->targets->profile->counted_cpu_ns += poller->is_counting ? cpu : 0;
    enum sample_link link = link_since_poll(was_asleep, thread->is_asleep,
                                            (struct schedstat){.cpu_ns = cpu, .runs = runs}, sleeps);
    thread->recheck_at = poller->now + (thread->moved_at ? ACTIVE_RECHECK : IDLE_RECHECK);
    add_poll(poller, thread,
             (struct account_poll){.has_slept = was_asleep || (sleeps && !is_first),
                                   .is_unmoved = is_first,
                                   .cpu = in_slots(poller, cpu),
                                   .queued = in_slots(poller, gain(totals.queued_ns, before.queued_ns)),
                                   .runs = runs,
                                   .link = is_first ? LINK_UNKNOWN : link});
}

/* True if the thread may have run. */
static bool poll_thread(struct poller *poller, struct live_thread *thread)
{
    struct schedstat before = thread->progress;
    bool was_asleep = thread->is_asleep;
    if (!thread->polled_at)
        proc_files_keep(&thread->proc, PROC_SYSCALL);
    enum reading reading = proc_files_progress(&thread->proc, &thread->progress) ? READ_DONE : READ_GONE;
    if (reading == READ_DONE && is_unmoved(poller, thread, &before)) {
        add_unmoved(poller, thread);
        return false;
    }
    if (thread->polled_at) {
        thread->moved_at = poller->now;
        proc_files_keep(&thread->proc, PROC_FILE_COUNT);
    }
    if (reading == READ_DONE)
        reading =
            live_process_attach(thread->process) ? read_asleep(poller->reader, thread, false) : READ_GONE;
    if (reading == READ_RUNNING)
        reading = live_thread_stat(thread) ? READ_DONE : READ_GONE;
    if (reading == READ_DONE)
        add_moved(poller, thread, was_asleep);
    else
        live_thread_end(thread, reading == READ_REFUSED, poller->now);
    return true;
}

/* The part of the process's clock that the polls of its live threads do not account for. */
static int64_t cpu_of_others(const struct live_process *process, uint64_t clock)
{
    VECTOR_FOR_EACH (thread, &process->threads)
        clock -= (*thread)->ended_at ? 0 : (*thread)->progress.cpu_ns;
    return (int64_t)clock;
}

/* If the active threads explain all that the process's clock has gained, none of the idle ones has run. Busy
 * threads move on between the clock's reading and their own, which can hide a few microseconds. */
static bool poll_known_threads(struct poller *poller, struct live_process *process)
{
    bool asks_clock = process->live_count >= FEWEST_FOR_CLOCK && !process->only.ids.count;
    uint64_t clock = asks_clock ? clock_read(process->clock) : 0;
    bool has_run = false;
    poller->idle.count = 0;
    VECTOR_FOR_EACH (item, &process->threads) {
        struct live_thread *thread = *item;
        if (clock && thread->is_asleep && !thread->moved_at)
            VECTOR_PUSH(&poller->idle, thread);
        else if (!thread->ended_at)
            has_run |= poll_thread(poller, thread);
    }
    if (!poller->idle.count)
        return has_run;

    bool are_unmoved = poller->now - process->scanned_at < IDLE_SCAN &&
                       cpu_of_others(process, clock) <= process->cpu_of_others;
    VECTOR_FOR_EACH (thread, &poller->idle) {
        if (are_unmoved)
            add_unmoved(poller, *thread);
        else
            has_run |= poll_thread(poller, *thread);
    }
    if (are_unmoved)
        return has_run;
    /* Threads that have ended only add to it, and an estimate can only be too low. */
    if (process->live_count == process->threads.count)
        process->cpu_of_others = MAX(process->cpu_of_others, cpu_of_others(process, clock));
    process->scanned_at = poller->now;
    return has_run;
}

static void poll_process(struct poller *poller, struct live_process *process)
{
    /* Only a thread that runs can start another, or map anything. */
    if ((!poll_known_threads(poller, process) && process->live_count) || !process->space)
        return;
    if (live_process_list_threads(process))
        VECTOR_FOR_EACH (thread, &process->threads)
            if (!(*thread)->polled_at && !(*thread)->ended_at)
                poll_thread(poller, *thread);
    live_process_refresh(process, poller->now);
}

static struct wait with_owner_now(struct live_thread *thread)
{
    struct live_process *process = thread->process;
    struct wait wait = *thread->wait;
    if (wait.kind == WAIT_LOCK)
        wait_ask_runtime(&wait, process->map, live_thread_inner_tid(thread), NULL, &process->finder);
    else
        wait_update_owner(&wait, process->map, live_space_arch(process->space), &process->finder);
    return wait;
}

/* The owner's stack shows what held the lock only if the owner was the same before it was read and after. */
static const struct wait *with_owner_trace(struct poller *poller, struct live_thread *thread)
{
    struct wait wait = with_owner_now(thread);
    struct task_id id = {thread->proc.task.pid, wait.owner ? wait.owner->tid : 0};
    struct live_thread *owner = wait.owner ? targets_find(poller->targets, id) : NULL;
    wait.owner_trace = NULL;
    if (owner && owner->is_asleep && wait.owner == thread->wait->owner) {
        wait.owner_trace = owner->trace;
    } else if (owner && !owner->is_asleep && poller->now - poller->owner_read_at >= OWNER_INTERVAL) {
        poller->owner_read_at = poller->now;
        if (read_running(poller->reader, owner) == READ_DONE && owner->trace->depth &&
            with_owner_now(thread).owner == wait.owner)
            wait.owner_trace = owner->trace;
    }
    return profile_wait(poller->reader->profile, &wait);
}

static int compare_waits(const void *a, const void *b)
{
    return COMPARE((*(struct live_thread *const *)a)->wait->address,
                   (*(struct live_thread *const *)b)->wait->address);
}

/* A lock can change hands while its waiters sleep. */
static void update_owners(struct poller *poller)
{
    const struct wait *before = NULL, *after = NULL;
    VECTOR_SORT(&poller->behind_lock, compare_waits);
    VECTOR_FOR_EACH (item, &poller->behind_lock) {
        struct live_thread *thread = *item;
        struct wait wait = *thread->wait;
        if (!before || item[-1]->process != thread->process || wait.address != before->address) {
            before = thread->wait;
            after = with_owner_trace(poller, thread);
        }
        wait.owner = after->owner;
        wait.owner_trace = after->owner_trace;
        if (wait.unseen_owner != after->unseen_owner)
            wait.peers = NULL;
        wait.unseen_owner = after->unseen_owner;
        thread->wait = thread->account.polls.items[thread->account.polls.count - 1].wait =
            profile_wait(poller->reader->profile, &wait);
    }
}

void poller_poll(struct poller *poller, uint64_t now)
{
    poller->now = now;
    poller->reader->wait_left = poller->is_counting ? TICK_WAIT : SINGLE_WAIT;
    poller->active.count = poller->behind_lock.count = 0;
    poller->has_owned_wait = false;
    VECTOR_FOR_EACH (process, &poller->targets->processes)
        poll_process(poller, *process);
    if (poller->is_counting)
        update_owners(poller);
}

/* Some waiters look again every few milliseconds. Such a one is stuck if it is found in the same wait again,
 * and the lock's owner is one that must not have run at all. */
static bool waits_again(struct poller *poller, struct live_thread *thread, const struct tally *tally)
{
    const struct wait *before = tally->key.wait;
    const struct wait *of_owner =
        before->owner && before->owner->latest ? before->owner->latest->key.wait : NULL;
    if (!of_owner || of_owner->kind == WAIT_LOCK)
        return false;
    enum reading reading = READ_RUNNING;
    for (uint64_t end = clock_now() + RETURN_TO_SLEEP; reading == READ_RUNNING && clock_now() < end;
         clock_sleep_until(clock_now() + WATCH_PAUSE_NS))
        reading = proc_files_progress(&thread->proc, &thread->progress)
                      ? read_asleep(poller->reader, thread, false)
                      : READ_GONE;
    return reading == READ_DONE && thread->trace == tally->key.trace &&
           thread->wait->address == before->address && thread->wait->owner == before->owner;
}

bool poller_is_unmoved(void *poller, const struct tally *tally)
{
    const struct thread *model = tally->key.thread;
    struct live_thread *thread =
        targets_find(((struct poller *)poller)->targets, (struct task_id){model->process->pid, model->tid});
    if (!thread || !thread->is_asleep || thread->trace != tally->key.trace ||
        thread->wait->address != tally->key.wait->address ||
        with_owner_now(thread).owner != tally->key.wait->owner)
        return false;
    /* A runtime wakes the waiters of its locks now and then to look again, and knows them while they are
     * stopped. */
    enum { MOST_RECHECKS = 4 };
    struct schedstat progress;
    if (thread->wait->kind == WAIT_LOCK)
        return proc_files_progress(&thread->proc, &progress) &&
               (progress.runs <= thread->progress.runs + MOST_RECHECKS || waits_again(poller, thread, tally));

    bool was_stopped = thread->stopped.trace == thread->trace;
    for (uint64_t end = clock_now() + RETURN_TO_SLEEP;
         was_stopped && proc_files_is_awake(&thread->proc) && clock_now() < end;)
        clock_sleep_until(clock_now() + WATCH_PAUSE_NS);

    struct task_stat stat;
    if (!proc_files_stat(&thread->proc, &stat) || stat.state != 'S' ||
        !proc_files_progress(&thread->proc, &progress))
        return false;
    return progress_equal(&progress, &thread->progress) ||
           (was_stopped && live_thread_ran_only_for_stop(thread, progress.runs));
}

void poller_free(struct poller *poller)
{
    VECTOR_FREE(&poller->active);
    VECTOR_FREE(&poller->behind_lock);
    VECTOR_FREE(&poller->idle);
}
