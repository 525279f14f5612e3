/* Lends the unwinder to a runtime that lists its tasks. */
#include "tasks.h"

#include "hstack/runtime/runtime.h"
#include "hstack/unwind/unwinder.h"

struct task_reader {
    struct task_search search;
    struct code_map *map;
    struct walk walk;
};

static const struct trace *unwind_task(struct task_search *search, const struct snapshot *snapshot,
                                       uint64_t pc)
{
    struct task_reader *reader = CONTAINER_OF(search, struct task_reader, search);
    struct walk *walk = &reader->walk;
    unwind(reader->map, snapshot, walk);
    if (walk->frames.count)
        walk->frames.items[0].pc = pc;
    return profile_trace(code_map_profile(reader->map), walk->frames.items, walk->frames.count, walk->end);
}

void tasks_read(struct code_map *map, struct process *process)
{
    struct runtime *runtime = code_map_profile(map)->tasks_wanted ? runtime_of(map) : NULL;
    if (!runtime || !runtime->type->list_tasks)
        return;
    struct task_reader reader = {{process, unwind_task}, map};
    runtime->type->list_tasks(runtime, &reader.search);
    walk_free(&reader.walk);
}
