/* The language runtime of a process, such as an interpreter: what it adds to the machine's view of a thread.
 * Each kind has a folder in src/runtime/ and a row in src/runtime/runtime.c. */
#pragma once

#include "hstack/elf/symbol.h"
#include "hstack/model/heap_copy.h"
#include "hstack/model/snapshot.h"
#include "hstack/runtime/frame_merge.h"
#include "hstack/symbolize/code_map.h"

/* A kind of runtime embeds this in its own state. */
struct runtime {
    const struct runtime_type *type;
    struct code_map *map;
    struct code_region code;       /* of the file that holds the runtime */
    struct module *own_modules[2]; /* of its frames: the program's, and the standard library's */
};

/* One step through generated code. */
struct runtime_step {
    const struct snapshot *snapshot;
    struct registers *registers; /* the frame's; a step that succeeds leaves its caller's */
    bool is_interrupted;         /* the pc is no return address */

    /* Results, valid until the next step. */
    struct site *const *sites; /* the calls in this frame, innermost first */
    size_t site_count;
    uint64_t missing_address; /* for TRACE_COPY_ENDED */
};

/* For a runtime that lists a process's tasks. */
struct task_search {
    struct process *process;
    /* For a task that has a machine stack. The first frame is shown with `pc`. */
    const struct trace *(*unwind)(struct task_search *search, const struct snapshot *snapshot, uint64_t pc);
};

/* A thread's id is always the one that the process knows, in its own PID namespace. The runtime's memory is
 * not to be trusted. Only `open` and `close` are required. */
struct runtime_type {
    const char *name;        /* of the language */
    const char *file_prefix; /* begins the name of a library that may hold it; or NULL */
    bool gives_way;          /* to a runtime in one of the program's libraries */

    /* Called for such a library, and for the program itself, so it must be quick to give NULL. For a version
     * that it does not know, it leaves a profile_note too. The caller fills the `struct runtime`. */
    struct runtime *(*open)(struct code_map *map, const struct code_region *code);
    void (*close)(struct runtime *runtime);

    /* Interned, or NULL. A live thread is asked about once a second. */
    const char *(*thread_name)(struct runtime *runtime, pid_t tid);

    /* If the thread waits for a lock of the runtime's: rewrites the wait as a WAIT_LOCK, sets `owner` to the
     * holder or to 0, and gives true. Without a snapshot, the wait is from an earlier call, and only its
     * owner is wanted again. */
    bool (*explain_wait)(struct runtime *runtime, pid_t tid, const struct snapshot *snapshot,
                         struct wait *wait, pid_t *owner);

    /* Adds what is on no thread to the profile's task_groups, as far as its tasks_wanted says. It is called
     * once, and no thread is stopped for it. */
    void (*list_tasks)(struct runtime *runtime, struct task_search *search);

    /* For an interpreter that keeps its frames in the heap. `plan_copy` is false for a thread that has none.
     * `merge` is false if a copy by a new plan would do better; its `tid` is 0 for a timer's sample. */
    bool (*plan_copy)(struct runtime *runtime, pid_t tid, struct heap_plan *plan);
    bool (*merge)(struct runtime *runtime, pid_t tid, struct frame_merge *merge);

    /* For a runtime whose frames are on the machine's stack, and which unwinds them itself. */
    bool (*has_generated)(struct runtime *runtime, uint64_t pc);
    enum trace_end (*step)(struct runtime *runtime, struct runtime_step *step);
    /* Changes the registers of a native frame to those of the nearest generated one, higher on the stack. */
    bool (*find_generated)(struct runtime *runtime, const struct snapshot *snapshot,
                           struct registers *registers);
};

/* NULL for a native process, and with --native. It searches again only once the mapped code has changed, and
 * the result is valid until then. */
struct runtime *runtime_of(struct code_map *map);

/* The site for a frame of the runtime's language. Equal locations give one site, whatever the frame's pc. */
struct site *runtime_site(struct runtime *runtime, const struct location *location, bool is_system);

/* NULL unless the process has a runtime that names this thread. */
const char *runtime_thread_name(struct code_map *map, pid_t tid);

/* A symbol of the runtime's file, at its address in the process. The file's own tables are searched, and no
 * debug file: .dynsym, and .symtab too if `may_be_local`. */
bool runtime_find_symbol(const struct code_region *code, const char *name, bool may_be_local,
                         struct symbol *symbol);
