#include "hstack/source/sampler.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/os/live_space.h"
#include "schedule.h"
#include "single.h"
#include "tick.h"

#include <errno.h>
#include <sched.h>

struct sampler {
    struct source source;
    struct image_store *store;
    struct profile *profile;
    struct sampler_options options;
    struct process_list process_list;
    VECTOR(struct watched_process *) processes;

    struct reader reader;
    struct ticker ticker;
    struct schedule schedule;
    struct timer *own_timer; /* keeps the kernel's perf hooks on, which take milliseconds to switch */
};

static void fail(struct sampler *sampler, struct error *error, bool named)
{
    if (named) {
        VECTOR_PUSH(&sampler->source.failures, error);
        return;
    }
    sampler->profile->run.unreadable_processes += error->code != ESRCH;
    error_free(error);
}

static void watch_found(struct sampler *sampler)
{
    VECTOR_FOR_EACH (entry, &sampler->process_list.found) {
        struct watched_process *process;
        struct error *error = watched_process_open(sampler->store, entry, &process);
        if (error)
            fail(sampler, error, entry->named);
        else
            VECTOR_PUSH(&sampler->processes, process);
    }
}

static bool is_unmoved(void *context, const struct tally *tally)
{
    struct sampler *sampler = context;
    VECTOR_FOR_EACH (watched, &sampler->processes) {
        struct watched_process *process = *watched;
        struct watched_thread *thread = process->process == tally->key.thread->process
                                            ? watched_thread_find(process, tally->key.thread->tid)
                                            : NULL;
        if (!thread)
            continue;
        struct wait wait = *tally->key.wait;
        struct schedstat progress;
        struct task_stat stat;
        wait_update_owner(&wait, process->map, live_space_arch(process->space), &process->finder);
        if (wait.owner != tally->key.wait->owner || !proc_files_stat(&thread->proc, &stat) ||
            stat.state != 'S' || !proc_files_progress(&thread->proc, &progress))
            return false;
        return progress_equal(&progress, &thread->progress) ||
               (thread->stopped.trace == thread->trace && progress.runs <= thread->stopped.runs + 2);
    }
    return false;
}

static void retire_processes(struct sampler *sampler)
{
    size_t kept = 0;
    VECTOR_FOR_EACH (watched, &sampler->processes) {
        struct watched_process *process = *watched;
        if (process->refusal && (process->live_count == 0 || sampler->options.single))
            fail(sampler, TAKE(process->refusal), process->named);
        if (process->live_count)
            sampler->processes.items[kept++] = process;
        else
            watched_process_close(process);
    }
    sampler->processes.count = kept;
}

static void begin(struct sampler *sampler)
{
    uint64_t now = sampler->ticker.run_start = clock_now();
    sampler->profile->run.started_at = clock_read(CLOCK_REALTIME);
    sampler->schedule = schedule_start(now, sampler->options.interval, now ^ (uint64_t)getpid() << 24);
    if (sampler->process_list.selection->starts_at_exec && sampler->processes.count)
        watched_process_note_exec(sampler->processes.items[0]);
}

static struct error *take_single(struct sampler *sampler)
{
    VECTOR_FOR_EACH (process, &sampler->processes)
        single_take(&sampler->reader, *process);
    retire_processes(sampler);
    sampler->profile->run.ticks = 1;
    sampler->source.finished = true;
    return NULL;
}

static struct error *take_tick(struct sampler *sampler, uint64_t began)
{
    struct run_facts *run = &sampler->profile->run;
    sampler->ticker.now = began;
    sampler->ticker.cpu = sched_getcpu();
    process_list_update(&sampler->process_list);
    watch_found(sampler);
    VECTOR_FOR_EACH (process, &sampler->processes)
        tick_process(&sampler->ticker, *process);
    tick_finish(&sampler->ticker);
    retire_processes(sampler);

    run->duration = began - sampler->ticker.run_start;
    struct error *error = profile_end_tick(sampler->profile);
    schedule_advance(&sampler->schedule, began, clock_now(), run);
    const struct selection *selection = sampler->process_list.selection;
    sampler->source.finished = run->ticks == sampler->options.count ||
                               (!sampler->processes.count && !selection->all && !selection->cgroup);
    return error;
}

static struct error *advance(struct source *source, uint64_t until)
{
    struct sampler *sampler = CONTAINER_OF(source, struct sampler, source);
    if (!sampler->ticker.run_start)
        begin(sampler);
    if (sampler->options.single)
        return take_single(sampler);
    clock_sleep_until(MIN(sampler->schedule.due, until));
    uint64_t now = clock_now();
    return now >= sampler->schedule.due && sampler->schedule.due <= until ? take_tick(sampler, now) : NULL;
}

static void close_sampler(struct source *source)
{
    AUTO_FREE struct sampler *sampler = CONTAINER_OF(source, struct sampler, source);
    uint64_t now = clock_now();
    if (sampler->ticker.run_start && !sampler->options.single)
        sampler->profile->run.duration = now - sampler->ticker.run_start;
    VECTOR_FOR_EACH (process, &sampler->processes)
        tick_collect_owed(&sampler->ticker, *process, now + SHOT_DEADLINE);
    deadlocks_find(sampler->profile, is_unmoved, sampler);

    VECTOR_FOR_EACH (process, &sampler->processes)
        watched_process_close(*process);
    VECTOR_FREE(&sampler->processes);
    VECTOR_FOR_EACH (failure, &source->failures)
        error_free(*failure);
    VECTOR_FREE(&source->failures);
    timer_close(sampler->own_timer);
    ticker_free(&sampler->ticker);
    reader_free(&sampler->reader);
    process_list_close(&sampler->process_list);
}

static struct error *choose_method(struct sampler *sampler)
{
    enum method method = sampler->options.method;
    if (method == METHOD_PTRACE || (method == METHOD_AUTO && sampler->options.single))
        return NULL;
    sampler->own_timer = timer_open(0, (struct timer_options){.kernel_frames = !sampler->options.single});
    if (!sampler->own_timer && method == METHOD_TIMER) {
        sampler->own_timer = timer_open(0, (struct timer_options){.user_only = true});
        if (!sampler->own_timer)
            return error_new(
                errno,
                "--method timer: the kernel refuses perf events (%s). Run with sudo, or use --method ptrace.",
                strerror(errno));
        sampler->ticker.timer_is_user_only = true;
        profile_note(sampler->profile, "this user's timer cannot see the kernel, so time in system calls "
                                       "counts for the code after them; --method ptrace sees it");
    }
    sampler->ticker.uses_timer = sampler->own_timer;
    return NULL;
}

struct error *sampler_open(struct image_store *store, const struct selection *selection,
                           const struct sampler_options *options, struct source **out)
{
    struct profile *profile = image_store_profile(store);
    struct sampler *sampler = NEW(struct sampler, {advance, close_sampler}, store, profile, *options);
    reader_init(&sampler->reader, profile, &sampler->options);
    sampler->ticker.reader = &sampler->reader;
    profile->run.single = options->single;
    profile->run.interval = options->single ? 0 : options->interval;
    clock_wake_promptly();

    struct error *error = choose_method(sampler);
    if (!error)
        error = process_list_open(&sampler->process_list, selection);
    if (error) {
        close_sampler(&sampler->source);
        return error;
    }
    VECTOR_FOR_EACH (failure, &sampler->process_list.failures)
        fail(sampler, TAKE(*failure), true);
    watch_found(sampler);
    *out = &sampler->source;
    return NULL;
}
