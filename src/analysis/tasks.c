/* Sums up tasks by where and why they wait. */
#include "hstack/analysis/tasks.h"

#include "hstack/analysis/place.h"
#include "hstack/base/text.h"
#include "hstack/symbolize/resolve.h"

bool task_group_is_runnable(const struct task_group *group)
{
    return text_lists(TASK_RUNNABLE, group->key.reason);
}

static int compare_groups(const void *first, const void *second)
{
    const struct task_group *a = *(const struct task_group *const *)first,
                            *b = *(const struct task_group *const *)second;
    return COMPARE(a->is_internal, b->is_internal) ?: COMPARE(b->tasks.count, a->tasks.count) ?: COMPARE(a, b);
}

struct task_group_list task_groups_rank(const struct profile *profile, enum state_filter states)
{
    struct task_group_list groups = {0};
    VECTOR_FOR_EACH (group, &profile->task_groups)
        if (states != ON_CPU)
            VECTOR_PUSH(&groups.list, group);
    VECTOR_SORT(&groups.list, compare_groups);
    return groups;
}

/* Go's stacks end in runtime.goexit, and often in a wrapper that the compiler made for the `go` statement. */
static bool only_starts(const struct call *call)
{
    const char *name = call->location->function;
    return name &&
           (strcmp(name, "runtime.goexit") == 0 || strstr(name, ".gowrap") || strstr(name, "·dwrap·"));
}

const struct call *task_group_lead(const struct task_group *group)
{
    const struct call_list *calls = trace_calls(group->key.trace);
    const struct call *own = call_list_own_call(calls);
    if (!own->site || !call_is_system(own))
        return own;
    const struct call *outermost = calls->list.items + calls->list.count - 1;
    const struct call *creator = task_group_creator(group);
    while (outermost > own &&
           (only_starts(outermost) || (creator && outermost->location->line == creator->location->line &&
                                       outermost->location->path == creator->location->path)))
        outermost--;
    return outermost;
}

const struct call *task_group_creator(const struct task_group *group)
{
    return group->key.creator ? trace_calls(group->key.creator)->list.items : NULL;
}

struct keyed_row {
    struct {
        const struct process *process;
        const char *reason;
        struct place place;
    } key;
    struct parked_row row;
};

static int compare_rows(const void *first, const void *second)
{
    const struct parked_row *a = first, *b = second;
    return COMPARE(b->count, a->count) ?: COMPARE(a->largest, b->largest);
}

struct parked_rows parked_rows_rank(const struct profile *profile, enum state_filter states)
{
    struct parked_rows ranked = {0};
    struct task_group_list groups = task_groups_rank(profile, states);
    TABLE(struct keyed_row) table = {0};
    VECTOR_FOR_EACH (item, &groups.list) {
        const struct task_group *group = *item;
        *(group->is_internal ? &ranked.internal_count : &ranked.count) += group->tasks.count;
        if (group->is_internal)
            continue;
        struct parked_row *row =
            &TABLE_ROW(&table, {group->key.process, group->key.reason, call_place(task_group_lead(group))})
                 ->row;
        if (!row->largest)
            *row = (struct parked_row){group, .has_one_creator = true};
        row->count += group->tasks.count;
        row->has_one_creator &= group->key.creator == row->largest->key.creator;
    }
    VECTOR_FOR_EACH (keyed, &table)
        VECTOR_PUSH(&ranked.rows, keyed->row);
    VECTOR_SORT(&ranked.rows, compare_rows);
    TABLE_FREE(&table);
    VECTOR_FREE(&groups.list);
    return ranked;
}
