/* Applies fork, exec, exit and mmap records to the table of processes and threads. */
#include "task_table.h"

#include "hstack/base/text.h"

struct program *task_table_program(const struct task_table *table, pid_t pid)
{
    const struct program_row *row = TABLE_FIND(&table->programs, (uint64_t)pid);
    return row ? row->program : NULL;
}

struct task *task_table_task(const struct task_table *table, pid_t tid)
{
    const struct task_row *row = TABLE_FIND(&table->tasks, (uint64_t)tid);
    return row ? row->task : NULL;
}

static void drop_program(struct task_table *table, struct program *program)
{
    struct program_row *row = TABLE_FIND(&table->programs, (uint64_t)program->pid);
    if (row && row->program == program)
        TABLE_REMOVE(&table->programs, row);
    if (program->task_count)
        return;
    code_map_free(program->map);
    recorded_space_free(program->space);
    free(program);
}

/* Takes the place of any other with that pid. */
static struct program *new_program(struct task_table *table, pid_t pid, const struct program *before,
                                   bool is_fork)
{
    const struct selection *selection = table->selection;
    struct program *program =
        NEW(struct program, .pid = pid, .name = before ? before->name : text_intern(""));
    program->parent = !before ? 0 : is_fork ? before->pid : before->parent;
    program->space = recorded_space_new(table->machine, pid, before ? before->space : NULL, is_fork);
    program->map = code_map_new(table->store, program->space);
    program->selected =
        selection_takes_process(selection, pid) ||
        (before && before->selected && (!is_fork || selection->children || selection->starts_at_exec));

    struct program *replaced = task_table_program(table, pid);
    if (replaced)
        drop_program(table, replaced);
    TABLE_ROW(&table->programs, (uint64_t)pid)->program = program;
    return program;
}

struct program *task_table_add_program(struct task_table *table, pid_t pid)
{
    struct program *program = task_table_program(table, pid);
    return program ? program : new_program(table, pid, NULL, false);
}

static void free_task(struct task_table *table, struct task *task)
{
    struct task_row *row = TABLE_FIND(&table->tasks, (uint64_t)task->tid);
    if (row && row->task == task)
        TABLE_REMOVE(&table->tasks, row);
    if (--task->program->task_count == 0)
        drop_program(table, task->program);
    VECTOR_FREE(&task->event_ids);
    free(task);
}

void task_table_end(struct task_table *table, struct task *task)
{
    if (task->ended)
        return;
    task->ended = true;
    task->program->living--;
    table->living_selected -= task->selected;
    if (task->shown)
        profile_end_thread(table->profile, task->shown);

    struct task **slot = &table->ended[table->ended_count++ % ENDED_TASKS_KEPT];
    if (*slot)
        free_task(table, *slot);
    *slot = task;
}

/* Takes the place of any other with that tid. */
static struct task *new_task(struct task_table *table, struct program *program, pid_t tid, const char *name)
{
    struct task *task = NEW(struct task, .tid = tid, .name = name, .program = program);
    task->selected = selection_takes(table->selection, program->selected, tid);
    program->task_count++;
    program->living++;
    table->living_selected += task->selected;

    struct task *replaced = task_table_task(table, tid);
    TABLE_ROW(&table->tasks, (uint64_t)tid)->task = task;
    if (replaced)
        task_table_end(table, replaced);
    return task;
}

struct task *task_table_add_task(struct task_table *table, struct program *program, pid_t tid)
{
    struct task *task = task_table_task(table, tid);
    return task && task->program == program ? task : new_task(table, program, tid, program->name);
}

void task_table_rename(struct task *task, const char *name)
{
    struct program *program = task->program;
    task->name = name;
    if (task->shown)
        task->shown->name = name;
    if (task->tid != program->pid && *program->name)
        return;
    program->name = name;
    if (program->shown)
        program->shown->name = name;
}

struct thread *task_table_show(struct task_table *table, struct task *task)
{
    struct profile *profile = table->profile;
    struct program *program = task->program;
    if (!program->shown)
        program->shown = profile_add_process(profile, program->pid, program->name);
    if (!task->shown)
        task->shown = profile_add_thread(profile, program->shown, task->tid, task->name);
    return task->shown;
}

static struct task *apply_birth(struct task_table *table, const struct perf_change *change, bool live)
{
    struct task *known = task_table_task(table, change->tid),
                *parent = task_table_task(table, change->parent_tid);
    if (live && known && !known->ended)
        return NULL;
    struct program *program = task_table_program(table, change->parent_pid);
    const char *name = parent ? parent->name : program ? program->name : text_intern("");
    if (live && !program)
        return NULL;
    if (change->pid == change->parent_pid || change->pid != change->tid)
        program = task_table_add_program(table, change->pid);
    else
        program = new_program(table, change->pid, program, true);
    if (change->was_running && change->pid == change->tid)
        maps_free(&program->space->maps);

    struct task *task = new_task(table, program, change->tid, name);
    task_table_rename(task, name);
    table->births += task->selected;
    return task;
}

static void end_others(struct task_table *table, const struct program *program, pid_t tid)
{
    VECTOR(struct task *) others = {0};
    VECTOR_FOR_EACH (row, &table->tasks)
        if (row->task->program == program && !row->task->ended && row->task->tid != tid)
            VECTOR_PUSH(&others, row->task);
    VECTOR_FOR_EACH (task, &others)
        task_table_end(table, *task);
    VECTOR_FREE(&others);
}

void task_table_forget(struct task_table *table, struct program *program)
{
    if (program->living)
        end_others(table, program, 0);
    drop_program(table, program);
}

static struct task *apply_exec(struct task_table *table, const struct perf_change *change)
{
    struct program *before = task_table_add_program(table, change->pid);
    struct task *old = task_table_task(table, change->tid);
    bool goes_on = old && !old->ended && old->program == before;
    /* A thread other than the main one leaves no record of its exit when it execs. */
    if (before->living > goes_on)
        end_others(table, before, change->tid);

    /* Until it has been sampled, the profile need not know that it was something else. */
    bool is_blank = goes_on && old->shown && !old->shown->latest && before->shown->thread_count == 1;
    struct thread *shown = is_blank ? old->shown : NULL;
    if (is_blank)
        old->shown = NULL;

    struct program *program = new_program(table, change->pid, before, false);
    struct task *task = new_task(table, program, change->tid, change->name);
    program->is_loading = true;
    program->shown = shown ? shown->process : NULL;
    task->shown = shown;
    task_table_rename(task, change->name);
    return task;
}

void task_table_apply(struct task_table *table, const struct perf_change *change)
{
    bool live = recorded_machine_is_live(table->machine);
    if (change->kind == CHANGE_KERNEL_MAPPING) {
        recorded_kernel_add(&table->machine->kernel, &change->mapping);
        return;
    }
    /* Every process outside the recorder's PID namespace has the pid 0. */
    if (change->pid <= 0 || (live && change->kind != CHANGE_BIRTH && !task_table_program(table, change->pid)))
        return;

    struct task *task = task_table_task(table, change->tid), *added = NULL;
    if (change->kind == CHANGE_MAPPING)
        recorded_space_map(task_table_add_program(table, change->pid)->space, &change->mapping);
    else if (change->kind == CHANGE_BIRTH)
        added = apply_birth(table, change, live);
    else if (change->kind == CHANGE_EXEC)
        added = apply_exec(table, change);
    else if (change->kind == CHANGE_EXIT && task)
        task_table_end(table, task);
    else if (change->kind == CHANGE_NAME && (task || !live))
        task_table_rename(task_table_add_task(table, task_table_add_program(table, change->pid), change->tid),
                          change->name);

    /* The monitor measures a thread from the moment that it is shown. */
    if (added)
        added->is_watched = true;
    if (table->shows_births && added && added->selected)
        task_table_show(table, added);
}

void task_table_free(struct task_table *table)
{
    for (size_t i = 0; i < ENDED_TASKS_KEPT; i++)
        if (table->ended[i])
            free_task(table, table->ended[i]);
    while (table->tasks.count)
        free_task(table, table->tasks.items->task);
    while (table->programs.count)
        drop_program(table, table->programs.items->program);
    TABLE_FREE(&table->tasks);
    TABLE_FREE(&table->programs);
}
