/* A thread's chain of Python frames, as copied while the thread does not run. */
#pragma once

#include "code_header.h"

enum { MOST_THREAD_STATES = 4, MOST_CHAIN_FRAMES = 32768, MOST_CHAIN_CODES = 2048 };

struct chain_request {
    struct python_build build;
    uint64_t thread_id;                  /* its pthread_t */
    uint64_t states[MOST_THREAD_STATES]; /* one for each interpreter, the newest first; then zeros */
};

struct chain_frame {
    uint64_t instruction; /* f_lasti up to 3.10, and an address after */
    /* From 3.11, in the outermost frame of each call of the evaluator: an address in that call's C frame. */
    uint64_t anchor;
    uint32_t bytecode_copy; /* which of a free-threaded build's copies it runs */
    uint16_t code;          /* an index of `codes` */
    bool is_generator;
};

enum chain_status {
    CHAIN_WHOLE,
    CHAIN_TOO_DEEP, /* it has the innermost frames */
    CHAIN_BROKEN,   /* it was being changed, or is damaged */
};

struct python_chain {
    enum chain_status status;
    uint32_t frame_count, code_count;
    struct code_header codes[MOST_CHAIN_CODES];
    struct chain_frame frames[MOST_CHAIN_FRAMES]; /* innermost first */
};

/* From 3.14, a frame's pointers have tags in their low bits. */
static inline uint64_t stack_reference_object(uint64_t reference)
{
    return reference & ~UINT64_C(3);
}

/* Reads where one frame is in its bytecode, and gives the address of its code object. */
uint64_t chain_frame_read(const struct python_build *build, struct page_cache *memory, uint64_t address,
                          struct chain_frame *frame);

void chain_plan(const struct chain_request *request, struct heap_plan *plan);
