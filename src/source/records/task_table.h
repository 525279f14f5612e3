/* The processes and threads that the kernel's records tell of, as they were at the latest of those records.
 */
#pragma once

#include "hstack/base/table.h"
#include "hstack/model/selection.h"
#include "hstack/perf/perf_record.h"
#include "hstack/perf/recorded_space.h"
#include "hstack/symbolize/code_map.h"

/* One program of one process: an exec begins a new one. */
struct program {
    pid_t pid, parent; /* the second is 0 unless its fork was recorded */
    const char *name;
    struct address_space *space;
    struct code_map *map;
    struct process *shown;   /* NULL until the profile needs it */
    bool selected;           /* with all of its threads */
    bool has_listed_threads; /* the user named some of its threads, and wants no others */
    bool tried_attaching, attached;
    bool is_loading; /* by an exec: the thread's registers may still be those of the program before */
    size_t task_count, living;
};

struct task {
    pid_t tid;
    const char *name;
    struct program *program;
    struct thread *shown;
    bool selected, ended;
    bool is_watched;            /* a live run has opened events on it, or it has inherited some */
    VECTOR(uint64_t) event_ids; /* the caller's */
};

struct program_row {
    uint64_t key; /* the pid */
    struct program *program;
};

struct task_row {
    uint64_t key; /* the tid */
    struct task *task;
};

/* A thread is sampled a little beyond its exit, so the latest to end are kept. */
enum { ENDED_TASKS_KEPT = 128 };

struct task_table {
    struct profile *profile;
    struct image_store *store;
    struct recorded_machine *machine;
    const struct selection *selection; /* may be NULL */
    bool shows_births;                 /* new threads go into the profile at once, before any sample */

    TABLE(struct program_row) programs;
    TABLE(struct task_row) tasks;
    struct task *ended[ENDED_TASKS_KEPT];
    size_t ended_count;
    size_t living_selected;
    uint64_t births; /* of selected tasks */
};

/* In a live run, records of a process count only if it, or an ancestor, has been added. */
void task_table_apply(struct task_table *table, const struct perf_change *change);

struct program *task_table_program(const struct task_table *table, pid_t pid);
struct task *task_table_task(const struct task_table *table, pid_t tid);

/* Each finds the one that is there, or adds it. */
struct program *task_table_add_program(struct task_table *table, pid_t pid);
struct task *task_table_add_task(struct task_table *table, struct program *program, pid_t tid);

/* Ends its tasks, and pays no heed to its records from now on. */
void task_table_forget(struct task_table *table, struct program *program);

void task_table_rename(struct task *task, const char *name);
void task_table_end(struct task_table *table, struct task *task);

/* The profile's thread, which is added if it is new. */
struct thread *task_table_show(struct task_table *table, struct task *task);

void task_table_free(struct task_table *table);
