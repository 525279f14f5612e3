/* Copies the frames that an interpreter keeps outside a thread's stack, while that thread does not run. */
#pragma once

#include "hstack/model/address_space.h"

enum { HEAP_COPY_SIZE = 1 << 20, HEAP_PLAN_WORDS = 40 };

/* A live thread's memory is read directly, and any other through its address space. */
struct heap_source {
    pid_t tid;
    struct address_space *space; /* NULL for a live thread */
};

/* A child process of hstack may carry it out, so the words hold no pointer to hstack's own data. */
struct heap_plan {
    /* Writes at most HEAP_COPY_SIZE bytes, in a form that only the runtime knows. */
    void (*copy)(const struct heap_plan *plan, struct heap_source source, void *out);
    uint64_t words[HEAP_PLAN_WORDS];
};
