/* The frames of one stack, tail calls included, as the reading of values sees them. */
#pragma once

#include "hstack/dwarf/place.h"
#include "hstack/symbolize/detail.h"

/* What the caller passed in the first registers, which hold the arguments. In a recursion each answer rests
 * on the caller's own, so each is worked out once. */
enum { ARGUMENT_REGISTERS = 10 };

struct entry_values {
    uint16_t asked, known;
    uint64_t values[ARGUMENT_REGISTERS];
};

struct activation {
    struct frame frame;
    uint64_t bias;
    const struct place *place; /* NULL without DWARF */
    const struct frame_state *state;
    bool is_top;         /* the vector registers are its own */
    bool is_interrupted; /* at any instruction, not at a call */
    bool is_tail;        /* its frame is gone: `state` is its caller's, of which only saved registers hold */

    /* The call that entered it, or NULL. The next activation in the array made that call. */
    struct call_site *entered_by;
    struct entry_values *entry_values;
};

struct stack {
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

enum { LONGEST_ROUTE = 16 };

/* How a call came to be in the function that is seen above it on the stack. */
struct call_route {
    struct code_point {
        struct image *image;
        uint64_t address;
    } target, callee;

    bool is_certain;
    size_t length;
    struct call_site *tail_calls[LONGEST_ROUTE]; /* outermost first */
};

/* NULL unless exactly one route is possible. `call` is the caller's. */
const struct call_route *route_find(const struct stack *stack, const struct activation *caller,
                                    struct call_site *call, const struct activation *callee);

/* Whether tail calls could lead from a function back to itself, with other arguments than its caller's. */
bool function_may_reenter(const struct stack *stack, struct function *function);

struct value {
    enum {
        VALUE_UNKNOWN,
        VALUE_KNOWN,
        VALUE_SYNTHETIC
    } state; /* synthetic: a pointer to what has no address */
    uint8_t bytes[LARGEST_SCALAR];
};

/* The first `size` bytes of a parameter: now, and when the function was entered. */
struct value value_now(const struct stack *stack, const struct activation *activation,
                       const struct parameter *parameter, size_t size);
struct value value_at_entry(const struct stack *stack, const struct activation *activation,
                            const struct parameter *parameter);

bool value_of_expression(const struct stack *stack, const struct activation *activation,
                         const struct expression *expression, uint64_t *result);

/* As gdb prints it, in a new string. */
char *value_format(const struct stack *stack, const struct value_type *type, const struct value *value);
