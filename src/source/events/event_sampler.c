/* --sample-on: adds each sample of a perf event to the profile. */
#include "hstack/source/event_sampler.h"

#include "../records/live_events.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/os/procfs.h"
#include "hstack/unwind/heap_frames.h"

#include <errno.h>
#include <inttypes.h>

#define TICK (50 * MILLISECOND)

struct event_sampler {
    struct source source;
    struct process_list process_list;
    struct live_events events;
    uint64_t count; /* of samples; 0 for no limit */
    uint64_t next_tick;
    bool has_met_interpreter;
};

static bool is_full(const struct event_sampler *sampler)
{
    return sampler->count && sampler->events.replay.samples >= sampler->count;
}

static void drain(struct event_sampler *sampler)
{
    struct replay *replay = &sampler->events.replay;
    const struct perf_event_attr *attributes = event_rings_attributes(sampler->events.rings);
    uint64_t horizon = clock_now();
    replay->profile->run.duration = horizon - replay->start_time;
    for (struct live_sample sample;
         !is_full(sampler) && live_events_next(&sampler->events, horizon, &sample);) {
        replay_sample(replay, sample.task, attributes, &sample.fields,
                      replay_weight(attributes, &sample.fields));
        if (!sampler->has_met_interpreter && heap_frames_exist(sample.task->program->map)) {
            sampler->has_met_interpreter = true;
            profile_note(replay->profile,
                         "an interpreter's own frames are seen only by time, without --sample-on");
        }
    }
}

/* Running out of descriptors would leave out any process at random, so it ends the run. */
static struct error *add_found(struct event_sampler *sampler)
{
    VECTOR_FOR_EACH (entry, &sampler->process_list.found) {
        struct error *error = live_events_add_process(&sampler->events, entry, true);
        if (error && (error->code == EMFILE || error->code == ENFILE))
            return error;
        if (error && entry->named) {
            VECTOR_PUSH(&sampler->source.failures, error);
        } else if (error) {
            sampler->events.replay.profile->run.unreadable_processes +=
                error->code == EACCES || error->code == EPERM;
            error_free(error);
        }
    }
    return NULL;
}

static struct error *tick(struct event_sampler *sampler)
{
    /* Records come between, so that a child which has its parent's events is known, and left alone. */
    process_list_update(&sampler->process_list);
    drain(sampler);
    struct error *error = add_found(sampler);
    live_events_check_losses(&sampler->events);
    sampler->next_tick = clock_now() + TICK;
    return error ? error : profile_end_tick(sampler->events.replay.profile);
}

static bool is_finished(const struct event_sampler *sampler)
{
    const struct live_events *events = &sampler->events;
    bool can_gain = events->selection->all || events->selection->cgroup;
    return is_full(sampler) || (!can_gain && events->replay.table.living_selected == 0);
}

static struct error *advance(struct source *source, uint64_t until)
{
    struct event_sampler *sampler = CONTAINER_OF(source, struct event_sampler, source);
    for (bool undisturbed = true; undisturbed && !source->finished && clock_now() < until;) {
        undisturbed = event_rings_wait(sampler->events.rings, MIN(until, sampler->next_tick));
        drain(sampler);
        struct error *error = clock_now() >= sampler->next_tick ? tick(sampler) : NULL;
        if (error)
            return error;
        source->finished = is_finished(sampler);
    }
    return NULL;
}

static void free_sampler(struct event_sampler *sampler)
{
    live_events_close(&sampler->events);
    process_list_close(&sampler->process_list);
    VECTOR_FOR_EACH (failure, &sampler->source.failures)
        error_free(*failure);
    VECTOR_FREE(&sampler->source.failures);
    free(sampler);
}

static void close_sampler(struct source *source)
{
    struct event_sampler *sampler = CONTAINER_OF(source, struct event_sampler, source);
    struct profile *profile = sampler->events.replay.profile;
    uint64_t all_lost = event_rings_stop(sampler->events.rings);
    drain(sampler);
    struct ring_losses losses = event_rings_losses(sampler->events.rings);
    profile->run.lost_samples = is_full(sampler) ? losses.samples : MAX(losses.samples, all_lost);
    if (losses.throttled)
        profile_note(profile,
                     "the kernel throttled the sampling, so totals are too low; a greater -c avoids that");
    if (losses.misses_cores)
        profile_note(profile, "some of the cores have no such event, and what ran on them is left out");
    if (losses.changes)
        profile_note(profile,
                     "%" PRIu64 " records of new threads and mappings were lost, and samples with them; "
                     "a greater ulimit -l avoids that",
                     losses.changes);
    free_sampler(sampler);
}

/* The process list leaves a command out until its exec, and by then its first children may be gone. */
static void add_waiting_command(struct event_sampler *sampler)
{
    struct id_list all = {0};
    process_list_children(getpid(), getpid(), &all);
    VECTOR_FOR_EACH (pid, &all.ids) {
        struct task_stat stat;
        if (procfs_stat((struct task_id){*pid, *pid}, &stat) && stat.forked_without_exec) {
            VECTOR_PUSH(&sampler->events.commands.ids, *pid);
            VECTOR_PUSH(&sampler->process_list.found, (struct process_entry){.pid = *pid});
        }
    }
    VECTOR_FREE(&all.ids);
    id_list_sort(&sampler->events.commands);
}

static struct error *start(struct event_sampler *sampler, const char *event)
{
    struct live_events *events = &sampler->events;
    const struct selection *selection = events->selection;
    struct run_facts *run = &events->replay.profile->run;
    run->sampled_event = replay_event_name(event, event_rings_attributes(events->rings));
    run->started_at = clock_read(CLOCK_REALTIME);
    events->replay.start_time = clock_now();
    events->replay.table.shows_births = true;
    events->is_per_cpu = selection->all && !selection->cgroup && event_rings_watch_cpus(events->rings);
    if (events->is_per_cpu)
        event_rings_sample_cpus(events->rings, NULL);

    struct error *error = process_list_open(&sampler->process_list, selection);
    if (error)
        return error;
    VECTOR_FOR_EACH (failure, &sampler->process_list.failures)
        VECTOR_PUSH(&sampler->source.failures, *failure);
    sampler->process_list.failures.count = 0;
    if (selection->all)
        add_waiting_command(sampler);
    error = add_found(sampler);
    sampler->source.finished = is_finished(sampler);
    return error;
}

struct error *event_sampler_open(struct profile *profile, struct image_store *store,
                                 const struct selection *selection, const char *event, uint64_t period,
                                 struct source **out)
{
    struct event_sampler *sampler = NEW(struct event_sampler, .source = {advance, close_sampler});
    struct error *error = live_events_open(&sampler->events, profile, store, selection, event, period);
    if (!error)
        error = start(sampler, event);
    if (error)
        free_sampler(sampler);
    else
        *out = &sampler->source;
    return error;
}

void event_sampler_limit(struct source *source, uint64_t count)
{
    CONTAINER_OF(source, struct event_sampler, source)->count = count;
}
