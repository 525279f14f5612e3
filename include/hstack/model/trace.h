/* A stack as addresses, and the same stack as calls with names. */
#pragma once

#include "hstack/model/code.h"

/* Recordings store these numbers. */
enum trace_end {
    TRACE_COMPLETE = 0,
    TRACE_NO_UNWIND_INFO = 1,
    TRACE_NEEDS_REGISTER = 2, /* a thread read asleep shows only sp and pc */
    TRACE_COPY_ENDED = 3,     /* the stack is larger than the part that was copied */
    TRACE_CORRUPT = 4,        /* a return address outside any code, or a loop */
    TRACE_TOO_DEEP = 5,
    TRACE_CODE_CHANGED = 6, /* a library was replaced between the copy and the walk */
    TRACE_TRACED = 7,       /* running, and another tracer is attached */
    TRACE_NOT_STOPPED = 8,  /* running in the kernel, and it did not stop in time */
    TRACE_STOP_WOULD_HARM = 9,
    TRACE_NOT_RECORDED = 10,  /* the file holds no more of the stack */
    TRACE_NO_USER_STACK = 11, /* in the kernel with no user side, as while it exits */
    TRACE_BRIEF_SLEEP = 12,   /* it woke before its stack could be copied */

    /* Empty traces, for CPU time that the scheduler counted and no snapshot accounts for. */
    TRACE_UNSAMPLED = 13,        /* no timer sample fell there */
    TRACE_UNSAMPLED_KERNEL = 14, /* the timer sees only user code */
    TRACE_UNSAMPLED_BRIEF = 15,  /* ptrace alone cannot catch short bursts and short-lived tasks */
    TRACE_UNSAMPLED_HARM = 16,   /* a stop could harm a system call */
    TRACE_UNSAMPLED_TRACED = 17, /* another tracer is attached */
    TRACE_UNSAMPLED_HEAP =
        18, /* the timer cannot see an interpreter's frames, and visits miss short bursts */

    /* Of an interpreter that keeps its frames in the heap. */
    TRACE_NEEDS_STOP = 19,   /* the timer took the snapshot */
    TRACE_CHAIN_BROKEN = 20, /* its frames were not linked whole */
    TRACE_ONLY_HEAP = 21,    /* they were read without a stop, and so without any native frame */

    TRACE_OTHER_STACK = 22, /* Go has switched stacks, and the other one could not be read in time */
    TRACE_END_COUNT
};

static inline bool trace_end_is_unsampled(enum trace_end end)
{
    return end >= TRACE_UNSAMPLED && end <= TRACE_UNSAMPLED_HEAP;
}

struct frame {
    uint64_t pc;
    struct site *site;
};

struct argument {
    const char *name; /* interned */
    char *value;      /* as gdb prints it, or "<optimized out>" */
};

enum call_kind { CALL_PLAIN, CALL_INLINED, CALL_TAIL };

/* One line of a printed stack. */
struct call {
    uint64_t pc;
    const struct site *site;
    const struct location *location;
    struct argument *arguments;
    uint32_t argument_count;
    enum call_kind kind;
};

struct call_list {
    VECTOR(struct call) list; /* innermost first */
    enum trace_end end;       /* complete if it reaches main, whatever lay beyond */
    bool has_packed_values;   /* each call's values lie in the allocation of its arguments */
};

/* Equal stacks are one trace. It may be empty, and then `end` says why. */
struct trace {
    struct call_list *calls; /* trace_calls fills it */
    uint32_t id;
    enum trace_end end;
    uint32_t depth;
    struct frame frames[]; /* innermost first */
};

/* How many of its innermost frames are the kernel's. */
uint32_t trace_kernel_depth(const struct trace *trace);

void call_list_free(struct call_list *calls);

/* The frame's address as its module's file numbers it: the `0x2c4` of `libjit.so+0x2c4`. */
uint64_t call_offset(const struct call *call);

/* Why a stack is incomplete, in a new string such as "no unwind information at libjit.so+0x2c4"; or NULL. */
char *call_list_explain_end(const struct call_list *calls);
