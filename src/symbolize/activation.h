/* The frames of one stack, tail calls included, and the reading of values in them. */
#pragma once

#include "hstack/symbolize/detail.h"
#include "hstack/symbolize/dwarf_cache.h"

/* Caches DW_OP_entry_value for the argument registers. In a recursion, each depends on the caller's. */
enum { ARGUMENT_REGISTERS = 10 };

/* An entry value may depend on the caller's entry values, and so on up the stack. */
enum { MOST_EVALUATIONS = 64 };

struct entry_values {
    uint16_t evaluated, known;
    uint64_t values[ARGUMENT_REGISTERS];
};

struct activation {
    struct frame frame;
    uint64_t bias;
    const struct pc_info *pc_info; /* NULL without DWARF */
    struct frame_state state;
    bool is_top;         /* the innermost user frame: only it has the vector registers */
    bool is_interrupted; /* at any instruction, not at a call */
    bool is_tail;        /* it has no frame: `state` is its caller's, valid only for callee-saved registers */

    /* The call that entered it, or NULL. The next activation in the array made that call. */
    struct call_site *entered_by;
    struct entry_values *entry_values;
};

struct stack_context {
    const struct trace *trace;
    const struct snapshot *snapshot;
    struct code_map *map;
    bool strings;
};

/* The frame's address, less the file's. */
static inline uint64_t frame_bias(const struct frame *frame)
{
    return (frame->pc - frame->site->address) & ~UINT64_C(1);
}

struct parameter_value {
    enum {
        VALUE_UNKNOWN,
        VALUE_KNOWN,
        VALUE_SYNTHETIC, /* DW_OP_implicit_pointer */
    } state;
    uint8_t bytes[LARGEST_SCALAR];
};

/* The first `size` bytes of a parameter: now, and when the function was entered. */
struct parameter_value value_now(const struct stack_context *stack, const struct activation *activation,
                                 const struct parameter *parameter, size_t size);
struct parameter_value value_at_entry(const struct stack_context *stack, const struct activation *activation,
                                      const struct parameter *parameter);

bool value_of_expression(const struct stack_context *stack, const struct activation *activation,
                         const struct expression *expression, uint64_t *result);

/* As gdb prints it, in a new string. */
char *value_format(const struct stack_context *stack, const struct value_type *type,
                   const struct parameter_value *value);
