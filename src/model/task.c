/* Gathers tasks in groups, and names them. */
#include "hstack/model/task.h"

#include <inttypes.h>

struct task_group *task_groups_add(task_group_table *groups, struct task_key key, struct parked_task task)
{
    struct task_group *group = TABLE_ROW(groups, key);
    VECTOR_PUSH(&group->tasks, task);
    return group;
}

void task_groups_free(task_group_table *groups)
{
    VECTOR_FOR_EACH (group, groups)
        VECTOR_FREE(&group->tasks);
    TABLE_FREE(groups);
}

char *task_title(const struct task_group *group, const struct parked_task *task)
{
    return task->name ? text_format("%s \"%s\"", group->key.kind, task->name)
           : task->id ? text_format("%s %" PRIu64, group->key.kind, task->id)
                      : xstrdup(group->key.kind);
}
