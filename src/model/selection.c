/* Tests whether a process or a thread is selected. */
#include "hstack/model/selection.h"

static bool is_listed(const pid_t *ids, size_t count, pid_t id)
{
    for (size_t i = 0; i < count; i++)
        if (ids[i] == id)
            return true;
    return false;
}

bool selection_takes_process(const struct selection *selection, pid_t pid)
{
    if (!selection)
        return true;
    /* The processes of a watch may all have ended. */
    bool names_none = !selection->pids.count && (selection->tids.count || !selection->supervisor);
    return names_none || selection->all || selection->cgroup ||
           is_listed(selection->pids.items, selection->pids.count, pid);
}

bool selection_takes(const struct selection *selection, bool takes_its_process, pid_t tid)
{
    if (!selection)
        return true;
    if (selection->tids.count && !is_listed(selection->tids.items, selection->tids.count, tid))
        return false;
    return takes_its_process || is_listed(selection->pids.items, selection->pids.count, tid);
}
