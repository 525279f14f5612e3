/* Asks the runtime of a process about its own locks, such as an interpreter's. */
#include "hstack/runtime/runtime.h"
#include "hstack/wait/wait.h"

void wait_ask_runtime(struct wait *wait, struct code_map *map, pid_t inner_tid,
                      const struct snapshot *snapshot, struct thread_finder *finder)
{
    struct runtime *runtime = runtime_of(map);
    if (!runtime || !runtime->type->explain_wait)
        return;
    pid_t owner = 0;
    if (!runtime->type->explain_wait(runtime, inner_tid, snapshot, wait, &owner) && snapshot)
        return;
    wait->owner = owner ? finder->find(finder, owner) : NULL;
    wait->unseen_owner = wait->owner ? 0 : owner;
}
