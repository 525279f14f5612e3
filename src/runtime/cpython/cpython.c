/* CPython as a runtime: its frames lie in the heap, its threads have names, and its lock is the GIL. */
#include "cpython.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"

#define SELF(pointer) CONTAINER_OF(pointer, struct cpython, runtime)

static struct runtime *open_cpython(struct code_map *map, const struct code_region *code)
{
    struct python_build build;
    if (!python_build_find(code_map_profile(map), code, &build))
        return NULL;
    struct cpython *python = NEW(struct cpython, .build = build, .code = interpreter_code_find(code));
    python->threads = (struct python_threads){&python->build, code_map_space(map)};
    return &python->runtime;
}

static void close_cpython(struct runtime *runtime)
{
    AUTO_FREE struct cpython *python = SELF(runtime);
    interpreter_code_free(&python->code);
    python_threads_free(&python->threads);
    code_objects_free(&python->codes);
}

static const char *name_thread(struct runtime *runtime, pid_t tid)
{
    return python_threads_name(&SELF(runtime)->threads, tid);
}

static bool explain_gil_wait(struct runtime *runtime, pid_t tid, const struct snapshot *snapshot,
                             struct wait *wait, pid_t *owner)
{
    struct python_threads *threads = &SELF(runtime)->threads;
    if (snapshot) {
        uint64_t gil =
            text_lists("futex", wait->call) ? python_threads_gil_at(threads, snapshot->call.arguments[0]) : 0;
        if (!gil)
            return false;
        /* The timeout only makes it ask the holder again. */
        *wait = (struct wait){wait->call, text_intern("the GIL"), .address = gil, .kind = WAIT_LOCK};
    }
    pid_t holder = python_threads_gil_holder(threads, wait->address);
    *owner = holder == tid ? 0 : holder;
    return true;
}

static bool plan_copy(struct runtime *runtime, pid_t tid, struct heap_plan *plan)
{
    struct cpython *python = SELF(runtime);
    const struct python_thread *thread = python_threads_find(&python->threads, tid);
    if (!thread)
        return false;
    struct chain_request request = {python->build, thread->thread_id};
    memcpy(request.states, thread->states, sizeof request.states);
    chain_plan(&request, plan);
    return true;
}

const struct runtime_type cpython_runtime = {
    .name = "Python",
    .file_prefix = "libpython",
    .open = open_cpython,
    .close = close_cpython,
    .thread_name = name_thread,
    .explain_wait = explain_gil_wait,
    .plan_copy = plan_copy,
    .merge = cpython_merge,
    .list_tasks = cpython_list_tasks,
};
