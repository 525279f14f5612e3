/* The state of one process's CPython. */
#pragma once

#include "code_objects.h"
#include "hstack/runtime/frame_merge.h"
#include "interpreter_code.h"
#include "threads.h"

struct cpython {
    struct runtime runtime;
    struct python_build build;
    struct interpreter_code code;
    struct python_threads threads;
    struct code_objects codes;
};

/* merge.c. As `merge` of a runtime_type. */
bool cpython_merge(struct runtime *runtime, pid_t tid, struct frame_merge *merge);

/* asyncio.c. As `list_tasks` of a runtime_type. */
void cpython_list_tasks(struct runtime *runtime, struct task_search *search);
