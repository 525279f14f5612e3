/* What a language's runtime keeps on no thread: parked goroutines, and suspended coroutines. */
#pragma once

#include "hstack/base/table.h"
#include "hstack/model/trace.h"

struct parked_task {
    uint64_t id;      /* the runtime's own number for it; 0 if it has none */
    const char *name; /* interned; or NULL */
};

/* The reason of a task that waits only for a thread to run on. */
#define TASK_RUNNABLE "runnable"

/* The tasks of one process that wait in one place. They are read once, at the end of a run. */
struct task_group {
    struct task_key {
        struct process *process;
        const char *kind;   /* interned, and takes an "s": "goroutine" */
        const char *reason; /* interned, in the runtime's words: "chan receive"; or NULL */
        const struct trace *trace;
        const struct trace *creator; /* the one frame that started them; or NULL */
    } key;
    bool is_internal; /* they work for the runtime, as its garbage collector does, and only --tasks shows them
                       */
    VECTOR(struct parked_task) tasks; /* at least one */
};

typedef TABLE(struct task_group) task_group_table;

/* The group is valid until the next call. */
struct task_group *task_groups_add(task_group_table *groups, struct task_key key, struct parked_task task);
void task_groups_free(task_group_table *groups);

/* In a new, unescaped string: `goroutine 18`, or `asyncio task "Task-3"`. */
char *task_title(const struct task_group *group, const struct parked_task *task);

/* Which tasks a view needs. Those for a summary may be limited in number, so that they cost little. */
enum tasks_wanted { TASKS_NONE, TASKS_SUMMARY, TASKS_ALL };
