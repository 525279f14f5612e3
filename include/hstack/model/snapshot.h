/* One thread at one moment, as copied: registers and stack bytes, nothing worked out yet. */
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

    /* A signal stack or a coroutine makes more than one. */
    struct memory_range ranges[SNAPSHOT_RANGES];
    unsigned range_count;

    /* The low halves of the floating-point registers; only single snapshots take them. */
    uint64_t vectors[VECTOR_REGISTERS];
    unsigned vector_count;

    /* Kernel addresses, innermost first; borrowed. */
    const uint64_t *kernel_frames;
    size_t kernel_depth;
};

/* False unless all of the bytes were copied. */
bool snapshot_read(const struct snapshot *snapshot, uint64_t address, void *buffer, size_t size);
