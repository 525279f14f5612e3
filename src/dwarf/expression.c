/* DWARF's stack machine. */
#include "hstack/dwarf/expression.h"

#include <dwarf.h>

enum { STACK_LIMIT = 64, STEP_LIMIT = 10000 };

struct stack_machine {
    struct expression_context *context;
    uint64_t *stack;
    size_t depth;
    bool failed;
};

static uint64_t fail(struct stack_machine *machine)
{
    machine->failed = true;
    return 0;
}

static void push(struct stack_machine *machine, uint64_t value)
{
    if (machine->depth == STACK_LIMIT)
        fail(machine);
    else
        machine->stack[machine->depth++] = machine->context->word_size == 4 ? (uint32_t)value : value;
}

static uint64_t pop(struct stack_machine *machine)
{
    return machine->depth ? machine->stack[--machine->depth] : fail(machine);
}

static uint64_t pick(struct stack_machine *machine, uint64_t index)
{
    return index < machine->depth ? machine->stack[machine->depth - 1 - index] : fail(machine);
}

static int64_t as_signed(const struct stack_machine *machine, uint64_t value)
{
    return machine->context->word_size == 4 ? (int32_t)value : (int64_t)value;
}

static uint64_t register_value(struct stack_machine *machine, uint64_t number)
{
    uint64_t value;
    return number < REGISTER_COUNT && registers_get(machine->context->registers, number, &value)
               ? value
               : fail(machine);
}

static uint64_t load(struct stack_machine *machine, uint64_t size)
{
    uint64_t value = 0, address = pop(machine);
    bool loaded = !machine->failed && size <= sizeof value &&
                  machine->context->read(machine->context, address, &value, size);
    return loaded ? value : fail(machine);
}

static uint64_t binary_operation(struct stack_machine *machine, unsigned atom)
{
    uint64_t right = pop(machine), left = pop(machine);
    int64_t signed_right = as_signed(machine, right), signed_left = as_signed(machine, left);
    switch (atom) {
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_xor:
        return left ^ right;
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_div:
        return signed_right == -1 ? -left : right ? (uint64_t)(signed_left / signed_right) : fail(machine);
    case DW_OP_mod:
        return right ? left % right : fail(machine);
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_shr:
        return right < 64 ? left >> right : 0;
    case DW_OP_shra:
        return (uint64_t)(signed_left >> (right < 64 ? right : 63));
    case DW_OP_eq:
        return left == right;
    case DW_OP_ne:
        return left != right;
    case DW_OP_lt:
        return signed_left < signed_right;
    case DW_OP_le:
        return signed_left <= signed_right;
    case DW_OP_gt:
        return signed_left > signed_right;
    default:
        return signed_left >= signed_right;
    }
}

/* The value that an operation leaves on top of the stack. */
static uint64_t compute(struct stack_machine *machine, const Dwarf_Op *operation)
{
    struct expression_context *context = machine->context;
    uint64_t value;
    switch (operation->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return operation->atom - DW_OP_lit0;
    case DW_OP_const1u ... DW_OP_consts:
        return operation->number;
    case DW_OP_addr:
        return operation->number + context->bias;
    case DW_OP_breg0 ... DW_OP_breg31:
        return register_value(machine, operation->atom - DW_OP_breg0) + operation->number;
    case DW_OP_bregx:
        return register_value(machine, operation->number) + operation->number2;
    case DW_OP_call_frame_cfa:
        return context->cfa_known ? context->cfa : fail(machine);
    case DW_OP_dup:
        return pick(machine, 0);
    case DW_OP_over:
        return pick(machine, 1);
    case DW_OP_pick:
        return pick(machine, operation->number);
    case DW_OP_deref:
        return load(machine, context->word_size);
    case DW_OP_deref_size:
        return load(machine, operation->number);
    case DW_OP_plus_uconst:
        return pop(machine) + operation->number;
    case DW_OP_neg:
        return -pop(machine);
    case DW_OP_not:
        return ~pop(machine);
    case DW_OP_abs:
        value = pop(machine);
        return as_signed(machine, value) < 0 ? -value : value;
    case DW_OP_and ... DW_OP_mul:
    case DW_OP_or:
    case DW_OP_plus:
    case DW_OP_shl ... DW_OP_xor:
    case DW_OP_eq ... DW_OP_ne:
        return binary_operation(machine, operation->atom);
    default:
        return context->operand && context->operand(context, operation, &value) ? value : fail(machine);
    }
}

/* Moves the top value down beneath the next `count` ones. */
static void rotate(struct stack_machine *machine, size_t count)
{
    pick(machine, count);
    for (size_t i = 0; i < count && !machine->failed; i++) {
        uint64_t *upper = &machine->stack[machine->depth - 1 - i], value = *upper;
        upper[0] = upper[-1];
        upper[-1] = value;
    }
}

/* The index of the operation that a branch leads to; `count` for the end. */
static size_t branch_target(struct stack_machine *machine, const Dwarf_Op *operations, size_t count,
                            size_t branch)
{
    uint64_t offset = operations[branch].offset + 3 + (uint64_t)(int16_t)operations[branch].number;
    for (size_t i = 0; i < count; i++)
        if (operations[i].offset == offset)
            return i;
    return (int64_t)offset > (int64_t)operations[count - 1].offset ? count : fail(machine);
}

bool expression_evaluate(struct expression_context *context, const Dwarf_Op *operations, size_t count,
                         uint64_t *result)
{
    uint64_t stack[STACK_LIMIT]; /* not zeroed: that would cost more than most expressions */
    struct stack_machine machine = {context, stack};
    for (size_t next = 0, steps = 0; next < count && !machine.failed; steps++) {
        const Dwarf_Op *operation = &operations[next++];
        if (steps == STEP_LIMIT)
            return false;
        if (operation->atom == DW_OP_skip || operation->atom == DW_OP_bra) {
            if (operation->atom == DW_OP_skip || pop(&machine))
                next = branch_target(&machine, operations, count, next - 1);
        } else if (operation->atom == DW_OP_swap || operation->atom == DW_OP_rot) {
            rotate(&machine, operation->atom == DW_OP_swap ? 1 : 2);
        } else if (operation->atom == DW_OP_drop) {
            pop(&machine);
        } else if (operation->atom != DW_OP_nop) {
            push(&machine, compute(&machine, operation));
        }
    }
    *result = pop(&machine);
    return !machine.failed;
}

bool operation_register(const Dwarf_Op *operation, unsigned *number)
{
    *number = operation->atom == DW_OP_regx ? operation->number : (unsigned)operation->atom - DW_OP_reg0;
    return operation->atom == DW_OP_regx || (operation->atom >= DW_OP_reg0 && operation->atom <= DW_OP_reg31);
}
