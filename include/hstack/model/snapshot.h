/* One thread at one moment, as copied: registers and stack bytes, not yet unwound. */
#pragma once

#include "hstack/model/registers.h"

#include <stddef.h>

enum { SNAPSHOT_RANGES = 4, SYSCALL_ARGUMENTS = 6, VECTOR_REGISTERS = 32 };

struct memory_range {
    uint64_t start;
    size_t size;
    const uint8_t *bytes; /* borrowed */
};

struct system_call {
    bool active; /* the thread is inside it */
    long number;
    uint64_t arguments[SYSCALL_ARGUMENTS];
};

struct snapshot {
    const struct arch *arch;
    struct registers registers;
    struct system_call call;
    uint64_t time; /* of a sample that has waited in a ring, by CLOCK_MONOTONIC; or 0 */

    /* A signal stack or a coroutine makes more than one. */
    struct memory_range ranges[SNAPSHOT_RANGES];
    unsigned range_count;

    /* Of a stack too big to copy, only the pages that unwinding reads. Sorted, without overlaps; borrowed. */
    const struct memory_range *pieces;
    size_t piece_count;

    /* An interpreter's frames, as its heap_plan copied them; or NULL. Borrowed, and not kept by a clone. */
    const void *heap_copy;

    /* The low halves of the floating-point registers; only single snapshots take them. */
    uint64_t vectors[VECTOR_REGISTERS];
    unsigned vector_count;
};

/* False unless all of the bytes were copied. */
bool snapshot_read(const struct snapshot *snapshot, uint64_t address, void *buffer, size_t size);

/* A copy that owns all that the original borrows: its stack. */
struct snapshot *snapshot_clone(const struct snapshot *snapshot);
/* The bytes that a clone of the snapshot takes. */
size_t snapshot_clone_size(const struct snapshot *snapshot);
/* Releases a clone, or does nothing for NULL. */
void snapshot_free(struct snapshot *clone);
