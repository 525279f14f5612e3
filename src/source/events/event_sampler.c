#include "hstack/source/event_sampler.h"

#include "../records/replay.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/text.h"
#include "hstack/os/process_list.h"
#include "hstack/os/procfs.h"
#include "hstack/perf/event_name.h"
#include "hstack/perf/event_rings.h"

#include <errno.h>
#include <inttypes.h>

#define TICK (50 * MILLISECOND)

/* A thread that is born during a pass is found by the next, or has its parent's events already. */
enum { ATTACH_PASSES = 4 };

struct event_sampler {
    struct source source;
    const struct selection *selection;
    struct process_list process_list;
    struct id_list commands; /* children of hstack that wait to exec */
    struct event_rings *rings;
    struct replay replay;
    bool watches_all;
    uint64_t count; /* of samples; 0 for no limit */
    uint64_t next_tick, lost_changes;
};

static bool is_full(const struct event_sampler *sampler)
{
    return sampler->count && sampler->replay.samples >= sampler->count;
}

/* A thread born while its process was being attached to has two events, and only the first seen counts. */
static bool is_repeat(struct task *task, size_t cpu, uint64_t id)
{
    while (task->event_ids.count <= cpu)
        VECTOR_PUSH(&task->event_ids, 0);
    if (!task->event_ids.items[cpu])
        task->event_ids.items[cpu] = id;
    return task->event_ids.items[cpu] != id;
}

static struct error *attach_program(struct program *program)
{
    struct error *error = program->tried_attaching ? NULL : recorded_space_attach(program->space);
    program->attached |= !program->tried_attaching && !error;
    program->tried_attaching = true;
    return error;
}

static void take_sample(struct event_sampler *sampler, struct ring_record record)
{
    const struct perf_event_attr *attributes = event_rings_attributes(sampler->rings);
    struct task_table *table = &sampler->replay.table;
    struct perf_sample sample;
    if (!perf_sample_parse(attributes, record.header, &sample))
        return;
    struct task *task = task_table_task(table, sample.tid);
    struct program *program = task_table_program(table, sample.pid);
    if (!program)
        return;
    if (!task || task->program != program)
        task = task_table_add_task(table, program, sample.tid);
    if (!task->selected || is_repeat(task, record.cpu, sample.id))
        return;
    /* If it has ended by now, its files are found by their paths. */
    error_free(attach_program(program));
    replay_sample(&sampler->replay, task, attributes, &sample, replay_weight(attributes, &sample));
}

static void drain(struct event_sampler *sampler)
{
    uint64_t horizon = clock_now();
    sampler->replay.profile->run.duration = horizon - sampler->replay.start_time;
    while (!is_full(sampler)) {
        struct ring_record record = event_rings_next(sampler->rings, horizon);
        struct perf_change change;
        if (!record.header)
            return;
        if (record.header->type == PERF_RECORD_SAMPLE)
            take_sample(sampler, record);
        else if (perf_change_parse(record.header, &change))
            task_table_apply(&sampler->replay.table, &change);
    }
}

static struct error *watch_thread(struct event_sampler *sampler, const struct process_entry *entry,
                                  struct program *program, pid_t tid)
{
    const struct selection *selection = sampler->selection;
    bool is_whole = entry->only.ids.count == 0;
    bool from_exec = id_list_has(&sampler->commands, entry->pid);
    struct watch watch = {
        .samples = is_whole || id_list_has(&entry->only, tid),
        .new_threads = is_whole,
        .children = is_whole && (selection->children || selection->all || selection->cgroup || from_exec),
        .from_exec = from_exec};
    struct task_stat stat;
    if (!procfs_stat((struct task_id){entry->pid, tid}, &stat) || stat.is_exiting)
        return NULL;
    int code = sampler->watches_all ? 0 : event_rings_watch(sampler->rings, tid, watch);
    if (code)
        return code == ESRCH ? NULL
                             : error_new(code, "cannot sample process %d: %s", entry->pid,
                                         event_explain_error(event_rings_attributes(sampler->rings), code));

    struct task_table *table = &sampler->replay.table;
    struct task *task = task_table_add_task(table, program, tid);
    task_table_rename(task, text_intern(stat.name));
    return NULL;
}

static struct error *watch_threads(struct event_sampler *sampler, const struct process_entry *entry,
                                   struct program *program)
{
    struct task_table *table = &sampler->replay.table;
    struct id_list threads = {0};
    struct error *error = NULL;
    size_t before = SIZE_MAX;
    for (int pass = 0; pass < ATTACH_PASSES && !error && program->task_count != before; pass++) {
        before = program->task_count;
        process_list_threads(entry->pid, &threads);
        for (size_t i = 0; i < threads.ids.count && !error; i++) {
            const struct task *known = task_table_task(table, threads.ids.items[i]);
            if (!known || known->program != program)
                error = watch_thread(sampler, entry, program, threads.ids.items[i]);
        }
    }
    VECTOR_FOR_EACH (tid, &threads.ids) {
        struct task *task = task_table_task(table, *tid);
        if (!error && task && task->selected)
            task_table_show(table, task);
    }
    VECTOR_FREE(&threads.ids);
    return error;
}

static struct error *adopt(struct event_sampler *sampler, const struct process_entry *entry)
{
    struct task_table *table = &sampler->replay.table;
    struct program *program = task_table_program(table, entry->pid);
    struct task_stat stat;
    if (program &&
        (program->living || !procfs_stat((struct task_id){entry->pid, entry->pid}, &stat) || stat.is_exiting))
        return NULL;
    if (program)
        task_table_forget(table, program);

    program = task_table_add_program(table, entry->pid);
    program->selected = entry->only.ids.count == 0 || sampler->selection->tids.count;
    struct error *error = attach_program(program);
    if (!error)
        error = watch_threads(sampler, entry, program);
    if (!error && !program->living)
        error = error_new(ESRCH, "cannot sample process %d: it has ended", entry->pid);
    /* Only now, so that no mapping falls between the list and the records. */
    if (!error)
        recorded_space_catch_up(program->space);
    else
        task_table_forget(table, program);
    return error;
}

/* Running out of descriptors would leave out any process at random, so it ends the run. */
static struct error *adopt_found(struct event_sampler *sampler)
{
    VECTOR_FOR_EACH (entry, &sampler->process_list.found) {
        struct error *error = adopt(sampler, entry);
        if (error && (error->code == EMFILE || error->code == ENFILE))
            return error;
        if (error && entry->named) {
            VECTOR_PUSH(&sampler->source.failures, error);
        } else if (error) {
            sampler->replay.profile->run.unreadable_processes +=
                error->code == EACCES || error->code == EPERM;
            error_free(error);
        }
    }
    return NULL;
}

/* Needed only where the record of an exit may have been lost. */
static void end_vanished(struct task_table *table)
{
    VECTOR(struct task *) vanished = {0};
    struct task_stat stat;
    for (struct task *task = table->tasks; task; task = task->hh.next)
        if (!task->ended &&
            (!procfs_stat((struct task_id){task->program->pid, task->tid}, &stat) || stat.is_exiting))
            VECTOR_PUSH(&vanished, task);
    VECTOR_FOR_EACH (task, &vanished)
        task_table_end(table, *task);
    VECTOR_FREE(&vanished);
}

static struct error *tick(struct event_sampler *sampler)
{
    /* Records come between, so that a child which has its parent's events is known, and left alone. */
    process_list_update(&sampler->process_list);
    drain(sampler);
    struct error *error = adopt_found(sampler);

    struct ring_losses losses = event_rings_losses(sampler->rings);
    if (losses.changes != sampler->lost_changes)
        end_vanished(&sampler->replay.table);
    sampler->lost_changes = losses.changes;
    sampler->replay.profile->run.lost_samples = losses.samples;
    sampler->next_tick = clock_now() + TICK;
    return error ? error : profile_end_tick(sampler->replay.profile);
}

static bool is_finished(const struct event_sampler *sampler)
{
    bool can_gain = sampler->selection->all || sampler->selection->cgroup;
    return is_full(sampler) || (!can_gain && sampler->replay.table.living_selected == 0);
}

static struct error *advance(struct source *source, uint64_t until)
{
    struct event_sampler *sampler = CONTAINER_OF(source, struct event_sampler, source);
    for (bool undisturbed = true; undisturbed && !source->finished && clock_now() < until;) {
        undisturbed = event_rings_wait(sampler->rings, MIN(until, sampler->next_tick));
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
    event_rings_close(sampler->rings);
    replay_free(&sampler->replay);
    process_list_close(&sampler->process_list);
    VECTOR_FREE(&sampler->commands.ids);
    VECTOR_FOR_EACH (failure, &sampler->source.failures)
        error_free(*failure);
    VECTOR_FREE(&sampler->source.failures);
    free(sampler);
}

static void close_sampler(struct source *source)
{
    struct event_sampler *sampler = CONTAINER_OF(source, struct event_sampler, source);
    struct profile *profile = sampler->replay.profile;
    uint64_t all_lost = event_rings_stop(sampler->rings);
    drain(sampler);
    struct ring_losses losses = event_rings_losses(sampler->rings);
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

/* To the process_list a command is hstack itself until its exec, and by then its first children may be gone.
 */
static void add_command(struct event_sampler *sampler)
{
    const struct selection *selection = sampler->selection;
    char children[64] = "";
    if (selection->starts_at_exec)
        VECTOR_PUSH(&sampler->commands.ids, selection->pids.items[0]);
    if (!selection->all ||
        procfs_read((struct task_id){getpid(), getpid()}, "children", children, sizeof children) <= 0)
        return;
    struct id_list all = {0};
    id_list_parse(children, &all);
    VECTOR_FOR_EACH (pid, &all.ids) {
        struct task_stat stat;
        if (procfs_stat((struct task_id){*pid, *pid}, &stat) && stat.forked_without_exec) {
            VECTOR_PUSH(&sampler->commands.ids, *pid);
            VECTOR_PUSH(&sampler->process_list.found, (struct process_entry){.pid = *pid});
        }
    }
    VECTOR_FREE(&all.ids);
    id_list_sort(&sampler->commands);
}

static struct error *start(struct event_sampler *sampler, const char *event, uint64_t period)
{
    struct error *error = event_rings_open(event, period, &sampler->rings);
    if (error)
        return error;
    const struct perf_event_attr *attributes = event_rings_attributes(sampler->rings);
    struct profile *profile = sampler->replay.profile;
    profile->run.sampled_event = replay_event_name(event, attributes);

    sampler->replay.start_time = clock_now();
    profile->run.started_at = clock_read(CLOCK_REALTIME);
    sampler->watches_all =
        sampler->selection->all && !sampler->selection->cgroup && event_rings_watch_all(sampler->rings);
    error = process_list_open(&sampler->process_list, sampler->selection);
    if (error)
        return error;
    VECTOR_FOR_EACH (failure, &sampler->process_list.failures)
        VECTOR_PUSH(&sampler->source.failures, *failure);
    sampler->process_list.failures.count = 0;
    add_command(sampler);
    error = adopt_found(sampler);
    sampler->source.finished = is_finished(sampler);
    return error;
}

struct error *event_sampler_open(struct image_store *store, const struct selection *selection,
                                 const char *event, uint64_t period, struct source **out)
{
    struct event_sampler *sampler =
        NEW(struct event_sampler, .source = {advance, close_sampler}, .selection = selection);
    replay_init(&sampler->replay, store, selection);
    struct error *error = start(sampler, event, period);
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
