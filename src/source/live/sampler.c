/* Runs the live sampler: a poll at a random moment of each slot, and the timer and the visits between. */
#include "hstack/source/sampler.h"

#include "../tasks.h"
#include "durations.h"
#include "hstack/base/cleanup.h"
#include "hstack/capture/timer.h"
#include "single.h"
#include "slots.h"
#include "thread_methods.h"
#include "visits.h"

#include <errno.h>

/* A longer slot gets a second poll at its end, so that a view does not lag by a slot. */
#define LONG_SLOT (50 * MILLISECOND)
/* Before the run, threads are watched for this long at most. */
#define LONGEST_WARM_UP (50 * MILLISECOND)
/* After it, the last visits are waited for, and the first sample of a thread that has had none. */
#define LAST_VISITS_WAIT (20 * MILLISECOND)
#define FIRST_SAMPLE_WAIT (60 * MILLISECOND)

struct sampler {
    struct source source;
    struct sampler_options options;
    struct process_list process_list;
    struct targets targets;

    struct thread_reader reader;
    struct poller poller;
    struct peer_finder peers;
    struct cpu_timer timer;
    struct thread_methods methods;
    struct visits visits;
    struct slot_booker booker;
    struct schedule schedule;
    uint64_t slot_end; /* of a long slot that has had its tick, or 0 */
    uint64_t deadlocks_checked_at;
};

static void add_found(struct sampler *sampler)
{
    VECTOR_FOR_EACH (entry, &sampler->process_list.found) {
        cpu_timer_add_process(&sampler->timer, entry);
        targets_open_process(&sampler->targets, entry);
    }
}

static uint64_t limit_slots(const struct sampler *sampler, uint64_t slots)
{
    return sampler->options.count ? MIN(slots, sampler->options.count) : slots;
}

static void collect(struct sampler *sampler)
{
    visits_collect(&sampler->visits, &sampler->timer);
    cpu_timer_drain(&sampler->timer, &sampler->targets, &sampler->schedule);
}

/* Samples are collected after the poll too, so that no CPU time is counted whose sample has yet to come. */
static void poll_targets(struct sampler *sampler, uint64_t now)
{
    sampler->targets.slot = schedule_slot_at(&sampler->schedule, now);
    visits_collect(&sampler->visits, &sampler->timer);
    process_list_update(&sampler->process_list);
    /* Records come between, so that a child which has its parent's events is known to have them. */
    if (sampler->process_list.found.count)
        collect(sampler);
    add_found(sampler);
    poller_poll(&sampler->poller, now);
    collect(sampler);
    thread_methods_choose(&sampler->methods, &sampler->poller);
}

static struct error *book(struct sampler *sampler, uint64_t now)
{
    struct profile *profile = sampler->targets.profile;
    profile->run.ticks = limit_slots(sampler, sampler->targets.slot);
    profile->run.duration = now - sampler->schedule.start;
    slots_book(&sampler->booker, profile->run.ticks, now);
    if (sampler->poller.has_owned_wait && now - sampler->deadlocks_checked_at > DEADLOCK_INTERVAL) {
        sampler->deadlocks_checked_at = now;
        deadlocks_find(profile, poller_is_unmoved, &sampler->poller);
    }
    peers_update(&sampler->peers, now);
    const struct selection *selection = sampler->process_list.selection;
    sampler->source.finished =
        !sampler->targets.processes.count && !selection->all && !selection->cgroup && !selection->names.count;
    return profile_end_tick(profile);
}

static struct error *take_tick(struct sampler *sampler, uint64_t now)
{
    struct schedule *schedule = &sampler->schedule;
    poll_targets(sampler, now);
    struct error *error = book(sampler, now);
    cpu_timer_adjust(&sampler->timer, sampler->poller.runs);
    visits_send(&sampler->visits, &sampler->poller);
    if (schedule->interval >= LONG_SLOT)
        sampler->slot_end = schedule->start + (sampler->targets.slot + 1) * schedule->interval;
    schedule_advance(schedule, now, clock_now(), &sampler->targets.profile->run);
    return error;
}

static void watch_new_threads(struct sampler *sampler, uint64_t until)
{
    while (clock_now() + WATCH_PAUSE_NS < until && thread_methods_watch(&sampler->methods))
        clock_sleep_until(clock_now() + WATCH_PAUSE_NS);
}

static void read_busy_threads(struct sampler *sampler, bool only_deep)
{
    struct thread_reader *reader = &sampler->reader;
    reader->wait_left = LONGEST_WARM_UP / 2;
    VECTOR_FOR_EACH (item, &sampler->poller.active) {
        struct live_thread *thread = *item;
        if (!thread->is_asleep && live_thread_is_steady(thread) && reader->wait_left &&
            (!only_deep || thread->deep_samples || !thread->method.uses_timer))
            read_running(reader, thread);
    }
    thread_methods_choose(&sampler->methods, &sampler->poller);
}

/* Reads the files that the stacks need, opens the timers, and learns how much of each stack to copy, so that
 * the first slots are like the others. A thread is found deep by two samples, and stopped once watched. */
static void warm_up(struct sampler *sampler)
{
    poller_poll(&sampler->poller, clock_now());
    peers_update(&sampler->peers, clock_now());
    read_busy_threads(sampler, false);
    read_busy_threads(sampler, true);
    bool needs_watch = sampler->methods.unwatched.count;
    watch_new_threads(sampler, clock_now() + LONGEST_WARM_UP);
    if (needs_watch)
        read_busy_threads(sampler, true);
    cpu_timer_adjust(&sampler->timer, sampler->poller.runs);
}

static void begin(struct sampler *sampler)
{
    struct targets *targets = &sampler->targets;
    targets->profile->run.started_at = clock_read(CLOCK_REALTIME);
    sampler->schedule = schedule_start(clock_now(), sampler->options.interval);
    if (sampler->process_list.selection->starts_at_exec && targets->processes.count) {
        struct address_space *space = targets->processes.items[0]->space;
        space->operations->refresh(space);
    }
    if (sampler->options.single)
        return;
    poller_poll(&sampler->poller, sampler->schedule.start);
    thread_methods_choose(&sampler->methods, &sampler->poller);
    slots_book(&sampler->booker, 0, sampler->schedule.start);
    sampler->poller.is_counting = true;
    visits_send(&sampler->visits, &sampler->poller);
    targets->start_ticks = clock_read(CLOCK_BOOTTIME) / procfs_tick_ns();
}

static void take_single(struct sampler *sampler)
{
    struct targets *targets = &sampler->targets;
    VECTOR_FOR_EACH (item, &targets->processes) {
        struct live_process *process = *item;
        single_take(&sampler->reader, &sampler->peers, process);
        targets_remove_ended_threads(process, NEVER);
        if (process->refusal)
            targets_report(targets, TAKE(process->refusal), process->named);
    }
    peers_end_search(&sampler->peers);
    targets->profile->run.ticks = 1;
    sampler->source.finished = true;
}

static struct error *advance(struct source *source, uint64_t until)
{
    struct sampler *sampler = CONTAINER_OF(source, struct sampler, source);
    const struct schedule *schedule = &sampler->schedule;
    if (!schedule->start)
        begin(sampler);
    if (sampler->options.single) {
        take_single(sampler);
        return NULL;
    }
    uint64_t count = sampler->options.count;
    uint64_t end = count && count < (NEVER - schedule->start) / schedule->interval
                       ? schedule->start + count * schedule->interval
                       : NEVER;
    uint64_t poll_at = MIN(schedule->due, sampler->slot_end ? sampler->slot_end : NEVER);
    uint64_t wake_at = MIN(MIN(poll_at, end), until), collect_at = sampler->visits.collect_at;
    watch_new_threads(sampler, wake_at);
    cpu_timer_wait(&sampler->timer, collect_at ? MIN(collect_at, wake_at) : wake_at);

    uint64_t now = clock_now();
    source->finished = now >= end;
    if (now < poll_at || poll_at > until || source->finished) {
        collect(sampler);
        return NULL;
    }
    sampler->slot_end = 0;
    if (now >= schedule->due)
        return take_tick(sampler, now);
    poll_targets(sampler, now);
    return book(sampler, now);
}

/* A thread that has waited for a CPU all through the run still has the stack that its next sample will show.
 */
static bool awaits_samples(const struct sampler *sampler, uint64_t waited)
{
    if (waited < LAST_VISITS_WAIT && ptrace_helpers_are_busy(sampler->reader.helpers))
        return true;
    VECTOR_FOR_EACH (item, &sampler->poller.active) {
        const struct live_thread *thread = *item;
        if (!thread->is_asleep && !thread->ended_at && !thread->account.latest &&
            !thread->account.samples.count &&
            (thread->method.uses_timer || thread->method.stops != STOPS_NONE) && waited < FIRST_SAMPLE_WAIT)
            return true;
    }
    return false;
}

static void finish(struct sampler *sampler)
{
    struct run_facts *run = &sampler->targets.profile->run;
    uint64_t now = clock_now(), interval = sampler->options.interval;
    run->duration = now - sampler->schedule.start;
    run->ticks = limit_slots(sampler, MAX((run->duration + interval / 2) / interval, 1));
    poll_targets(sampler, now);
    while (awaits_samples(sampler, clock_now() - now)) {
        uint64_t slot = schedule_slot_at(&sampler->schedule, clock_now());
        if (slot > sampler->targets.slot && !ptrace_helpers_are_busy(sampler->reader.helpers)) {
            sampler->targets.slot = slot;
            visits_send(&sampler->visits, &sampler->poller);
        }
        clock_sleep_until(clock_now() + LAST_VISITS_WAIT / 100);
        collect(sampler);
    }
    slots_book(&sampler->booker, run->ticks, NEVER);
}

static void close_sampler(struct source *source)
{
    AUTO_FREE struct sampler *sampler = CONTAINER_OF(source, struct sampler, source);
    if (sampler->schedule.start && !sampler->options.single)
        finish(sampler);
    VECTOR_FOR_EACH (process, &sampler->targets.processes)
        if (sampler->schedule.start && (*process)->map && (*process)->live_count)
            tasks_read((*process)->map, (*process)->process);
    deadlocks_find(sampler->targets.profile, poller_is_unmoved, &sampler->poller);
    peers_find_deadlocks(&sampler->peers);

    peers_free(&sampler->peers);
    cpu_timer_close(&sampler->timer);
    reader_free(&sampler->reader);
    VECTOR_FREE(&sampler->methods.unwatched);
    visits_free(&sampler->visits);
    poller_free(&sampler->poller);
    targets_free(&sampler->targets);
    process_list_close(&sampler->process_list);
    VECTOR_FOR_EACH (failure, &source->failures)
        error_free(*failure);
    VECTOR_FREE(&source->failures);
}

static struct error *open_timer(struct sampler *sampler, const struct selection *selection)
{
    const struct sampler_options *options = &sampler->options;
    if (options->method == METHOD_PTRACE || (options->single && options->method == METHOD_AUTO))
        return NULL;
    struct timer *probe = timer_open(0);
    int code = errno;
    timer_close(probe);
    if (!probe && options->method == METHOD_TIMER)
        return error_new(
            code,
            "--method timer: the kernel refuses perf events (%s). Run with sudo, or use --method ptrace.",
            strerror(code));
    struct error *error = probe && !options->single ? cpu_timer_open(&sampler->timer, &sampler->targets,
                                                                     selection, options->interval)
                                                    : NULL;
    if (!error || options->method == METHOD_TIMER)
        return error;
    profile_note(sampler->targets.profile, "no timer is used: %s", error->message);
    error_free(error);
    cpu_timer_close(&sampler->timer);
    return NULL;
}

struct error *sampler_open(struct profile *profile, struct image_store *store,
                           const struct selection *selection, const struct sampler_options *options,
                           struct source **out)
{
    struct sampler *sampler = NEW(struct sampler, {advance, close_sampler}, *options);
    struct targets *targets = &sampler->targets;
    *targets = (struct targets){store, profile, &sampler->source, .start_ticks = UINT64_MAX,
                                .takes_children = selection->children || selection->all || selection->cgroup};
    reader_init(&sampler->reader, profile, &sampler->options);
    sampler->poller = (struct poller){&sampler->reader, targets};
    sampler->peers = (struct peer_finder){targets};
    sampler->methods = (struct thread_methods){&sampler->reader, &sampler->timer};
    sampler->visits = (struct visits){&sampler->reader, targets, &sampler->schedule};
    sampler->booker = (struct slot_booker){targets, &sampler->options, &sampler->timer};
    profile->run.single = options->single;
    profile->run.interval = options->single ? 0 : options->interval;
    srand48((long)(clock_now() ^ (uint64_t)getpid() << 12));
    clock_wake_promptly();

    struct error *error = open_timer(sampler, selection);
    if (!error)
        error = process_list_open(&sampler->process_list, selection);
    if (error) {
        close_sampler(&sampler->source);
        return error;
    }
    VECTOR_FOR_EACH (failure, &sampler->process_list.failures)
        targets_report(targets, TAKE(*failure), true);
    add_found(sampler);
    if (!options->single && !selection->starts_at_exec)
        warm_up(sampler);
    *out = &sampler->source;
    return NULL;
}
