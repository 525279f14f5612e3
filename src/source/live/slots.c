/* Adds the threads' slots to the profile, and the CPU time of tasks that ended without a sample. */
#include "slots.h"

#include "durations.h"

#include <math.h>

static enum trace_end usual_cause(const struct slot_booker *booker)
{
    return method_choose((struct method_facts){.timer = booker->timer->reach, .is_stop_safe = true}).cause;
}

/* A thread that waits for a CPU has left the kernel code that its latest sample found it in. */
static const struct trace *trace_of(struct profile *profile, const struct account_entry *entry)
{
    const struct trace *trace = entry->trace;
    if (!trace)
        return profile_trace(profile, NULL, 0, entry->end);
    uint32_t skipped = entry->state == STATE_RUNNABLE ? trace_kernel_depth(trace) : 0;
    return skipped ? profile_trace(profile, trace->frames + skipped, trace->depth - skipped, trace->end)
                   : trace;
}

static void add_entry(struct slot_booker *booker, struct thread *thread, const struct account_entry *entry)
{
    struct profile *profile = booker->targets->profile;
    uint64_t interval = booker->options->interval;
    struct tally_key key = {thread, trace_of(profile, entry), entry->wait, entry->state};
    profile_add_linked_sample(profile, key, entry->slot * interval, entry->slots * interval, entry->link);
}

static void book_thread(struct slot_booker *booker, struct live_thread *thread, struct account_rules rules)
{
    const struct method_choice *method = &thread->method;
    struct time_account *account = &thread->account;
    rules.cause = method->cause ? method->cause : rules.cause;
    rules.is_unsampled = method->cause && !method->uses_timer && method->stops == STOPS_NONE;
    if (thread->ended_at) {
        uint64_t last_poll =
            account->polls.count ? account->polls.items[account->polls.count - 1].slot + 1 : 0;
        /* Its samples may be of a later slot than the last one that is complete. */
        rules.end = MIN(rules.end, last_poll);
        rules.has_ended = true;
        rules.lag = 0;
    }
    for (struct account_entry entry; account_next(account, &booker->targets->totals, &rules, &entry);) {
        add_entry(booker, thread->thread, &entry);
        if (!thread->polled_at && entry.state == STATE_RUNNING)
            booker->targets->profile->counted_cpu_ns += entry.slots * booker->options->interval;
    }
}

/* The CPU time of the process, and of the children that it has waited for, that is in no account. */
static bool read_ended_debt(struct slot_booker *booker, struct live_process *process, double *debt)
{
    pid_t pid = process->process->pid;
    struct task_stat leader = {0};
    bool has_children = booker->targets->takes_children;
    uint64_t clock = process->space ? clock_read(process->clock) : 0;
    if (!clock || process->only.ids.count ||
        (has_children && !procfs_stat((struct task_id){pid, pid}, &leader)))
        return false;
    double interval = (double)booker->options->interval;
    *debt = (double)(clock + leader.child_ticks * procfs_tick_ns()) / interval - process->ended.booked;
    VECTOR_FOR_EACH (item, &process->threads) {
        /* A thread has run on since its poll, which the clock shows. */
        struct live_thread *thread = *item;
        struct schedstat now = thread->counted;
        if (thread->progress.runs && !thread->progress.cpu_ns)
            return false;
        if (thread->moved_at && !thread->ended_at)
            proc_files_progress(&thread->proc, &now);
        *debt -= (double)now.cpu_ns / interval;
        if (!thread->polled_at)
            *debt -= (double)(thread->account.running_slots + thread->account.samples.count);
    }
    return true;
}

/* A task is in its parent's total a moment before it is found to have ended, so a debt must show twice. */
static void book_ended_tasks(struct slot_booker *booker, struct live_process *process, uint64_t slot,
                             bool is_final)
{
    struct ended_tasks *ended = &process->ended;
    double debt;
    if (!read_ended_debt(booker, process, &debt))
        return;
    if (!process->has_baseline && !process->is_born) {
        ended->booked += debt;
        debt = 0;
    }
    process->has_baseline = true;
    double chance = CHANCE_DEVIATIONS * sqrt(ended->samples);
    double owed = floor((is_final ? debt : fmin(debt, ended->last_debt)) - chance);
    ended->last_debt = debt - fmax(owed, 0);
    if (owed < 1)
        return;
    if (!ended->thread)
        ended->thread =
            profile_add_thread(booker->targets->profile, process->process, ENDED_TASKS_TID, ENDED_TASKS_NAME);
    ended->booked += owed;
    booker->targets->profile->counted_cpu_ns += (uint64_t)owed * booker->options->interval;
    for (uint64_t left = (uint64_t)owed; left > 0; left--)
        add_entry(
            booker, ended->thread,
            &(struct account_entry){slot - MIN(slot, left), 1, STATE_RUNNING, .end = usual_cause(booker)});
}

static bool is_active(const struct live_process *process)
{
    VECTOR_FOR_EACH (thread, &process->threads)
        if ((*thread)->moved_at)
            return true;
    return false;
}

void slots_book(struct slot_booker *booker, uint64_t end, uint64_t polled_at)
{
    struct targets *targets = booker->targets;
    uint64_t interval = booker->options->interval;
    bool is_final = polled_at == NEVER;
    struct account_rules rules = {
        .end = end,
        .lag = is_final ? 0 : MAX(QUEUE_LAG / interval, 2),
        .stale_cpu = (double)SCHEDULER_TICK / (double)interval,
        .may_merge = !booker->options->count,
        .has_exact_sum = booker->timer->reach != TIMER_NONE && !booker->timer->events.is_per_cpu &&
                         !booker->timer->on_threads.duty.is_halved,
        .cause = usual_cause(booker),
    };
    bool checks_ended = polled_at - booker->ended_checked_at > QUEUE_LAG;
    if (checks_ended)
        booker->ended_checked_at = polled_at;

    /* Backwards, so that most children come before their parents. */
    for (size_t i = targets->processes.count; i-- > 0;) {
        struct live_process *process = targets->processes.items[i];
        VECTOR_FOR_EACH (thread, &process->threads)
            book_thread(booker, *thread, rules);
        /* A thread is sampled a little beyond its exit, so it stays until the next poll. */
        targets_remove_ended_threads(process, polled_at);
        bool is_last = is_final || !process->threads.count;
        if (is_last || (!process->has_baseline && !process->is_born) || (checks_ended && is_active(process)))
            book_ended_tasks(booker, process, end, is_last);
        if (!process->threads.count)
            targets_remove_process(process);
    }
}
