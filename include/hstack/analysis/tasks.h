/* Ranks the tasks that are on no thread. */
#pragma once

#include "hstack/analysis/filter.h"

struct task_group_list {
    VECTOR(const struct task_group *) list;
};

/* The groups that the filter admits: those of the program before the runtime's own, and the largest first. */
struct task_group_list task_groups_rank(const struct profile *profile, enum state_filter states);

bool task_group_is_runnable(const struct task_group *group);

/* The program's own call that waits. If a library started the tasks, the function that they run. */
const struct call *task_group_lead(const struct task_group *group);

/* Where the tasks were started, or NULL. */
const struct call *task_group_creator(const struct task_group *group);

/* The tasks of one process that wait on one line for one reason, whatever their callers. */
struct parked_row {
    const struct task_group *largest;
    uint64_t count;
    bool has_one_creator;
};

struct parked_rows {
    VECTOR(struct parked_row) rows; /* the largest first */
    uint64_t count, internal_count; /* the runtime's own tasks have no rows */
};

struct parked_rows parked_rows_rank(const struct profile *profile, enum state_filter states);
