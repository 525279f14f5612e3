/* Reconstructs the tail calls between a call site and the function whose frame lies above it. */
#pragma once

#include "hstack/dwarf/subprogram.h"
#include "hstack/model/trace.h"

enum { MOST_TAIL_CALLS = 16 };

struct code_point {
    struct image *image; /* NULL if the point is unknown */
    uint64_t address;
};

struct tail_call_chain {
    struct code_point target; /* the function that was called */
    struct code_point callee; /* the function that has the frame */
    bool is_certain;
    size_t length;
    struct call_site *tail_calls[MOST_TAIL_CALLS]; /* outermost first */
};

/* NULL unless exactly one chain, which may be empty, leads from `call` to `callee`. For an indirect call,
 * `indirect_target` is the value of its DW_AT_call_target. Names are looked up in the images of `trace`. */
const struct tail_call_chain *tail_call_chain_find(const struct trace *trace, struct call_site *call,
                                                   struct code_point indirect_target,
                                                   struct code_point callee);

/* Whether tail calls could lead from a function back to itself. If so, its entry values are unknown. */
bool subprogram_may_reenter(const struct trace *trace, struct subprogram *function);
