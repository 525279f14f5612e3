/* The thread states of a process's interpreters, and which thread each belongs to. */
#pragma once

#include "chain.h"
#include "hstack/base/table.h"

struct python_thread {
    uint64_t key; /* its tid */
    uint64_t thread_id;
    uint64_t states[MOST_THREAD_STATES];
};

/* Set `build` and `space`; the rest starts as zeros. */
struct python_threads {
    const struct python_build *build;
    struct address_space *space;
    TABLE(struct python_thread) table;
    VECTOR(uint64_t) gils;
    uint64_t main_interpreter;
    uint64_t next_read;
    uint32_t tid_offset; /* in the C library's struct pthread; 0 until known */
    uint64_t active;     /* the dict threading._active; 0 until found */
};

/* NULL if it has no state. The list is read again from time to time. */
const struct python_thread *python_threads_find(struct python_threads *threads, pid_t tid);

/* Reads the list at once. True if this thread's states are not what they were. */
bool python_threads_update(struct python_threads *threads, pid_t tid);

/* The `name` of its threading.Thread, interned; or NULL. */
const char *python_threads_name(struct python_threads *threads, pid_t tid);

/* The GIL that has a futex at this address, or 0. */
uint64_t python_threads_gil_at(struct python_threads *threads, uint64_t address);

/* 0 if it is free. */
pid_t python_threads_gil_holder(struct python_threads *threads, uint64_t gil);

void python_threads_free(struct python_threads *threads);
