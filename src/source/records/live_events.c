/* Opens a perf event on live processes, and keeps the table of their tasks from its records. */
#include "live_events.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/os/procfs.h"
#include "hstack/perf/event_name.h"

#include <errno.h>

/* A thread that is born during a pass is found by the next, or has its parent's events already. */
enum { ATTACH_PASSES = 4 };

struct error *live_events_open(struct live_events *events, struct profile *profile, struct image_store *store,
                               const struct selection *selection, const char *event, uint64_t period)
{
    *events = (struct live_events){selection};
    replay_init(&events->replay, profile, store, selection);
    if (selection->starts_at_exec)
        VECTOR_PUSH(&events->commands.ids, selection->pids.items[0]);
    return event_rings_open(event, period, &events->rings);
}

void live_events_close(struct live_events *events)
{
    event_rings_close(events->rings);
    replay_free(&events->replay);
    VECTOR_FREE(&events->commands.ids);
}

static bool is_alive(struct task_id id, struct task_stat *stat)
{
    return procfs_stat(id, stat) && !stat->is_exiting;
}

static struct error *attach_program(struct program *program)
{
    struct error *error = program->tried_attaching ? NULL : recorded_space_attach(program->space);
    program->attached |= !program->tried_attaching && !error;
    program->tried_attaching = true;
    return error;
}

static int open_events(struct live_events *events, const struct task *task, bool with_changes)
{
    const struct selection *selection = events->selection;
    const struct program *program = task->program;
    bool is_whole = !program->has_listed_threads;
    bool takes_children = selection->children || selection->all || selection->cgroup;
    bool is_command = id_list_has(&events->commands, program->pid);
    struct watch watch = {.changes = with_changes,
                          .samples = task->selected,
                          .new_threads = is_whole,
                          .children = is_whole && (takes_children || is_command),
                          .from_exec = is_command && with_changes && !program->parent,
                          .period =
                              events->least_period +
                              (uint64_t)(drand48() * (double)(events->most_period - events->least_period))};
    return events->is_per_cpu ? 0 : event_rings_watch(events->rings, task->tid, watch);
}

static struct task *add_task(struct live_events *events, struct program *program, pid_t tid)
{
    struct task_table *table = &events->replay.table;
    struct task *task = task_table_task(table, tid);
    struct task_stat stat;
    if (task && task->program == program)
        return task;
    if (!is_alive((struct task_id){program->pid, tid}, &stat))
        return NULL;
    task = task_table_add_task(table, program, tid);
    task_table_rename(task, text_intern(stat.name));
    return task;
}

int live_events_watch_thread(struct live_events *events, struct task_id id)
{
    struct program *program = task_table_program(&events->replay.table, id.pid);
    struct task *task = program ? add_task(events, program, id.tid) : NULL;
    if (!task)
        return ESRCH;
    int code = task->is_watched ? 0 : open_events(events, task, true);
    task->is_watched = code == 0;
    if (code == ESRCH)
        task_table_end(&events->replay.table, task);
    return code;
}

static struct error *watch_threads(struct live_events *events, struct program *program)
{
    struct id_list threads = {0};
    int code = 0;
    size_t before = SIZE_MAX;
    for (int pass = 0; pass < ATTACH_PASSES && !code && program->task_count != before; pass++) {
        before = program->task_count;
        process_list_threads(program->pid, &threads);
        for (size_t i = 0; i < threads.ids.count && !code; i++) {
            code = live_events_watch_thread(events, (struct task_id){program->pid, threads.ids.items[i]});
            code = code == ESRCH ? 0 : code;
        }
    }
    VECTOR_FOR_EACH (tid, &threads.ids) {
        struct task *task = task_table_task(&events->replay.table, *tid);
        if (!code && task && task->selected && !task->ended && events->replay.table.shows_births)
            task_table_show(&events->replay.table, task);
    }
    VECTOR_FREE(&threads.ids);
    if (code)
        return error_new(code, "cannot sample process %d: %s", program->pid,
                         event_explain_error(event_rings_attributes(events->rings), code));
    return program->living ? NULL : error_new(ESRCH, "cannot sample process %d: it has ended", program->pid);
}

struct error *live_events_add_process(struct live_events *events, const struct process_entry *entry,
                                      bool watches_threads)
{
    struct task_table *table = &events->replay.table;
    struct program *program = task_table_program(table, entry->pid);
    if (program &&
        (program->living || !is_alive((struct task_id){entry->pid, entry->pid}, &(struct task_stat){0})))
        return NULL;
    if (program)
        task_table_forget(table, program);

    program = task_table_add_program(table, entry->pid);
    program->has_listed_threads = entry->only.ids.count;
    program->selected = !program->has_listed_threads || events->selection->tids.count;
    struct error *error = attach_program(program);
    if (!error && watches_threads)
        error = watch_threads(events, program);
    else if (!error) /* a program without a task would be dropped with its first thread */
        add_task(events, program, entry->pid);
    /* Only now, so that no mapping falls between the list and the records. */
    if (!error)
        recorded_space_catch_up(program->space);
    else
        task_table_forget(table, program);
    return error;
}

void live_events_change_periods(struct live_events *events, uint64_t least, uint64_t most)
{
    events->least_period = least;
    events->most_period = most;
    event_rings_change_period(events->rings, least);
    VECTOR_FOR_EACH (row, &events->replay.table.tasks) {
        struct task *task = row->task;
        if (task->is_watched && !task->ended)
            task->is_watched = open_events(events, task, false) == 0;
    }
}

/* A thread born while its process was being attached to has two events, and only the newer one counts. So it
 * is after a change of period. */
static bool is_repeat(struct task *task, size_t cpu, uint64_t id)
{
    while (task->event_ids.count <= cpu)
        VECTOR_PUSH(&task->event_ids, 0);
    task->event_ids.items[cpu] = MAX(task->event_ids.items[cpu], id);
    return task->event_ids.items[cpu] != id;
}

static bool take_sample(struct live_events *events, struct ring_record record, struct live_sample *sample)
{
    struct task_table *table = &events->replay.table;
    if (!perf_sample_parse(event_rings_attributes(events->rings), record.header, &sample->fields))
        return false;
    /* In its last moments a thread has no id any more. */
    struct program *program = sample->fields.tid > 0 ? task_table_program(table, sample->fields.pid) : NULL;
    if (!program)
        return false;
    sample->cpu = record.cpu;
    sample->task = task_table_add_task(table, program, sample->fields.tid);
    if (!sample->task->selected || is_repeat(sample->task, record.cpu, sample->fields.id))
        return false;
    /* If it has ended by now, its files are found by their paths. */
    error_free(attach_program(program));
    return true;
}

/* Every change record starts with a pid; that of a fork has its parent's next. Others' records stay unread.
 */
static bool is_followed(const struct task_table *table, const struct perf_event_header *record)
{
    const pid_t *pids = (const pid_t *)(record + 1);
    return task_table_program(table, pids[record->type == PERF_RECORD_FORK]);
}

/* The events of a CPU would go on to give us the samples of a stranger that takes a followed process's id. */
static void forget_if_reused(struct task_table *table, const struct perf_event_header *record)
{
    const struct {
        pid_t pid, parent_pid, tid;
    } *birth = (const void *)(record + 1);
    struct program *program = record->type == PERF_RECORD_FORK && birth->pid == birth->tid
                                  ? task_table_program(table, birth->pid)
                                  : NULL;
    if (program && !program->living)
        task_table_forget(table, program);
}

bool live_events_next(struct live_events *events, uint64_t horizon, struct live_sample *sample)
{
    struct task_table *table = &events->replay.table;
    for (struct ring_record record; (record = event_rings_next(events->rings, horizon)).header;) {
        struct perf_change change;
        if (record.header->type == PERF_RECORD_SAMPLE && take_sample(events, record, sample))
            return true;
        forget_if_reused(table, record.header);
        if (record.header->type != PERF_RECORD_SAMPLE && is_followed(table, record.header) &&
            perf_change_parse(record.header, &change))
            task_table_apply(table, &change);
    }
    return false;
}

void live_events_check_losses(struct live_events *events)
{
    struct task_table *table = &events->replay.table;
    struct ring_losses losses = event_rings_losses(events->rings);
    events->replay.profile->run.lost_samples = losses.samples;
    if (losses.changes == events->lost_changes)
        return;
    events->lost_changes = losses.changes;

    VECTOR(struct task *) vanished = {0};
    VECTOR_FOR_EACH (row, &table->tasks) {
        struct task_id id = {row->task->program->pid, row->task->tid};
        if (!row->task->ended && !is_alive(id, &(struct task_stat){0}))
            VECTOR_PUSH(&vanished, row->task);
    }
    VECTOR_FOR_EACH (task, &vanished)
        task_table_end(table, *task);
    VECTOR_FREE(&vanished);
}
