/* Reads a parameter's value by evaluating its DWARF location. */
#include "activation.h"
#include "hstack/dwarf/expression.h"
#include "hstack/model/profile.h"
#include "tail_calls.h"

#include <dwarf.h>

struct value_reader {
    struct expression_context context;
    struct registers saved_registers; /* of a tail call */
    const struct stack_context *stack;
    const struct activation *activation;
    Dwarf_Attribute attribute;
    unsigned *evaluations;
    bool is_only_operation; /* the operation is the whole expression, so the bits of a typed value pass
                               unchanged */
};

static bool read_memory(struct expression_context *context, uint64_t address, void *buffer, size_t size)
{
    const struct stack_context *stack = CONTAINER_OF(context, struct value_reader, context)->stack;
    if (snapshot_read(stack->snapshot, address, buffer, size))
        return true;
    /* The thread has run since the copy, so the rest of its stack may have changed. */
    struct address_space *space = code_map_space(stack->map);
    const struct mapping *mapping = maps_find(&space->maps, address);
    for (unsigned i = 0; mapping && i < stack->snapshot->range_count; i++)
        if (mapping == maps_find(&space->maps, stack->snapshot->ranges[i].start))
            return false;
    for (size_t i = 0; mapping && i < stack->snapshot->piece_count; i++)
        if (stack->snapshot->pieces[i].start - mapping->start < mapping->end - mapping->start)
            return false;
    return address_space_read(space, address, buffer, size);
}

static bool read_operand(struct expression_context *context, const Dwarf_Op *operation, uint64_t *value);

static void reader_begin(struct value_reader *reader, const struct stack_context *stack,
                         const struct activation *activation, const struct expression *expression,
                         unsigned *evaluations)
{
    const struct frame_state *state = &activation->state;
    const struct arch *arch = stack->snapshot->arch;
    reader->context = (struct expression_context){
        arch->word_size, &state->registers, activation->bias, state->cfa_known,
        state->cfa,      read_memory,       read_operand,
    };
    reader->stack = stack;
    reader->activation = activation;
    reader->attribute = expression->attribute;
    reader->evaluations = evaluations;
    if (activation->is_tail) {
        reader->saved_registers = state->registers;
        reader->saved_registers.known &= arch->callee_saved;
        reader->context.registers = &reader->saved_registers;
        reader->context.cfa_known = false;
    }
}

static bool read_register(const struct value_reader *reader, unsigned number, uint64_t *value)
{
    const struct snapshot *snapshot = reader->stack->snapshot;
    unsigned vector = number - snapshot->arch->first_vector;
    if (vector >= snapshot->vector_count)
        return registers_get(reader->context.registers, number, value);
    *value = snapshot->vectors[vector];
    return reader->activation->is_top;
}

static bool evaluate(struct value_reader *reader, const Dwarf_Op *operations, size_t count, uint64_t *result)
{
    unsigned number;
    if (count == 1 && operation_register(operations, &number))
        return read_register(reader, number, result);
    reader->is_only_operation = count == 1;
    return count && expression_evaluate(&reader->context, operations, count, result);
}

static bool is_typed_load(const Dwarf_Op *operation)
{
    return operation->atom == DW_OP_deref_type || operation->atom == DW_OP_GNU_deref_type;
}

static bool is_conversion(const Dwarf_Op *operation)
{
    return operation->atom == DW_OP_convert || operation->atom == DW_OP_GNU_convert;
}

/* DW_OP_convert, to integer types only. clang's 1-bit type has size 0 or 1, so it is known by its name. */
static bool convert(struct value_reader *reader, const Dwarf_Op *operation, uint64_t *value)
{
    Dwarf_Die type;
    Dwarf_Attribute attribute;
    Dwarf_Word encoding;
    if (operation->number == 0) /* to the generic type */
        return true;
    if (dwarf_getlocation_die(&reader->attribute, operation, &type) ||
        dwarf_formudata(dwarf_attr(&type, DW_AT_encoding, &attribute), &encoding) ||
        (encoding != DW_ATE_signed && encoding != DW_ATE_unsigned))
        return false;
    const char *suffix = strrchr(dwarf_diename(&type) ?: "", '_');
    int64_t bits = suffix && strcmp(suffix, "_1") == 0 ? 1 : INT64_C(8) * dwarf_bytesize(&type);
    if (bits < 1 || bits > 64)
        return false;
    uint64_t high = *value << (64 - bits);
    *value = encoding == DW_ATE_signed ? (uint64_t)((int64_t)high >> (64 - bits)) : high >> (64 - bits);
    return true;
}

/* The evaluator's stack is untyped, so conversions are supported only at the end of an expression. */
static bool compute_converted(struct value_reader *reader, const Dwarf_Op *operations, size_t count,
                              uint64_t *result)
{
    size_t untyped = count;
    while (untyped && is_conversion(&operations[untyped - 1]))
        untyped--;
    reader->is_only_operation = false;
    bool is_known = expression_evaluate(&reader->context, operations, untyped, result);
    for (size_t i = untyped; i < count && is_known; i++)
        is_known = convert(reader, &operations[i], result);
    return is_known;
}

/* Allows a final DW_OP_deref_type, which describes a float in memory and changes no bit. */
static bool compute(struct value_reader *reader, const Dwarf_Op *operations, size_t count, uint64_t *result)
{
    if (count && is_conversion(&operations[count - 1]))
        return compute_converted(reader, operations, count, result);
    if (count < 2 || !is_typed_load(&operations[count - 1]))
        return evaluate(reader, operations, count, result);
    uint64_t address, size = operations[count - 1].number;
    *result = 0;
    return size <= sizeof *result && evaluate(reader, operations, count - 1, &address) &&
           read_memory(&reader->context, address, result, size);
}

static bool evaluate_in(const struct value_reader *outer, const struct activation *activation,
                        const struct expression *expression, uint64_t *result)
{
    struct value_reader reader;
    reader_begin(&reader, outer->stack, activation, expression, outer->evaluations);
    return ++*outer->evaluations <= MOST_EVALUATIONS &&
           compute(&reader, expression->operations, expression->count, result);
}

static bool read_frame_base(const struct value_reader *reader, uint64_t *base)
{
    const struct activation *activation = reader->activation;
    return !activation->is_tail &&
           (!activation->is_interrupted || frame_base_is_valid(activation->pc_info)) &&
           evaluate_in(reader, activation, &activation->pc_info->frame_base, base);
}

static bool evaluate_passed(const struct value_reader *reader, const void *parameter,
                            unsigned register_number, uint64_t *value)
{
    const struct activation *activation = reader->activation;
    const struct expression *passed =
        activation->entered_by ? call_site_value(activation->entered_by, parameter, register_number) : NULL;
    return passed && evaluate_in(reader, activation + 1, passed, value) &&
           !subprogram_may_reenter(reader->stack->trace, activation->pc_info->function);
}

static bool read_passed_value(const struct value_reader *reader, const void *parameter,
                              unsigned register_number, uint64_t *value)
{
    struct entry_values *entry = reader->activation->entry_values;
    if (parameter || !entry || register_number >= ARGUMENT_REGISTERS)
        return evaluate_passed(reader, parameter, register_number, value);
    uint16_t bit = 1 << register_number;
    if (!(entry->evaluated & bit)) {
        entry->values[register_number] = 0;
        if (evaluate_passed(reader, NULL, register_number, &entry->values[register_number]))
            entry->known |= bit;
        if (*reader->evaluations <= MOST_EVALUATIONS)
            entry->evaluated |= bit;
    }
    *value = entry->values[register_number];
    return entry->known & bit;
}

static bool is_typed_register(const Dwarf_Op *operation)
{
    return operation->atom == DW_OP_regval_type || operation->atom == DW_OP_GNU_regval_type;
}

static bool read_entry_value(struct value_reader *reader, const Dwarf_Op *operation, uint64_t *value)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *inner;
    size_t count;
    unsigned number;
    if (dwarf_getlocation_attr(&reader->attribute, operation, &attribute) ||
        dwarf_getlocation(&attribute, &inner, &count) || count != 1)
        return false;
    if (is_typed_register(inner))
        return reader->is_only_operation && read_passed_value(reader, NULL, inner->number, value);
    return operation_register(inner, &number) && read_passed_value(reader, NULL, number, value);
}

/* The compiler has removed the parameter from the function, but its caller knows the value. */
static bool read_removed_parameter(struct value_reader *reader, const Dwarf_Op *operation, uint64_t *value)
{
    Dwarf_Die declared;
    return dwarf_getlocation_die(&reader->attribute, operation, &declared) == 0 &&
           read_passed_value(reader, declared.addr, 0, value);
}

/* The bytes that DW_OP_implicit_value and DW_OP_const_type carry. */
static bool read_block(struct value_reader *reader, const Dwarf_Op *operation, void *bytes, size_t size)
{
    Dwarf_Attribute attribute;
    Dwarf_Block block;
    memset(bytes, 0, size);
    return dwarf_getlocation_attr(&reader->attribute, operation, &attribute) == 0 &&
           dwarf_formblock(&attribute, &block) == 0 && memcpy(bytes, block.data, MIN(block.length, size));
}

static bool read_indexed_address(struct value_reader *reader, const Dwarf_Op *operation, uint64_t *value)
{
    Dwarf_Attribute attribute;
    if (dwarf_getlocation_attr(&reader->attribute, operation, &attribute) ||
        dwarf_formaddr(&attribute, value))
        return false;
    *value += reader->context.bias;
    return true;
}

static bool read_operand(struct expression_context *context, const Dwarf_Op *operation, uint64_t *value)
{
    struct value_reader *reader = CONTAINER_OF(context, struct value_reader, context);
    switch (operation->atom) {
    case DW_OP_fbreg:
        if (!read_frame_base(reader, value))
            return false;
        *value += operation->number;
        return true;
    case DW_OP_entry_value:
    case DW_OP_GNU_entry_value:
        return read_entry_value(reader, operation, value);
    case DW_OP_GNU_parameter_ref:
        return read_removed_parameter(reader, operation, value);
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
        return read_indexed_address(reader, operation, value);
    case DW_OP_const_type:
    case DW_OP_GNU_const_type:
        return reader->is_only_operation && read_block(reader, operation, value, sizeof *value);
    default:
        return is_typed_register(operation) && reader->is_only_operation &&
               read_register(reader, operation->number, value);
    }
}

/* Where the prologue has yet to store a parameter, its slot holds what an earlier call left there. */
static bool is_slot_filled(const struct value_reader *reader, const struct parameter *parameter,
                           uint64_t address)
{
    const struct activation *activation = reader->activation;
    bool passed_on_stack = reader->context.cfa_known && address >= reader->context.cfa &&
                           parameter->location.operations[0].atom == DW_OP_fbreg;
    return !activation->is_interrupted || !parameter->has_one_location || passed_on_stack ||
           pc_info_is_past_prologue(activation->pc_info);
}

static bool read_piece(struct value_reader *reader, const struct parameter *parameter,
                       const Dwarf_Op *operations, size_t count, uint8_t *bytes, size_t size)
{
    uint64_t word;
    unsigned number;
    if (count == 0)
        return false;
    if (count == 1 && operations->atom == DW_OP_implicit_value)
        return read_block(reader, operations, bytes, size);
    bool is_computed = operations[count - 1].atom == DW_OP_stack_value;
    if (!compute(reader, operations, count - is_computed, &word))
        return false;
    if (is_computed || operation_register(operations, &number))
        return size <= sizeof word && memcpy(bytes, &word, size);
    return is_slot_filled(reader, parameter, word) && read_memory(&reader->context, word, bytes, size);
}

struct parameter_value value_now(const struct stack_context *stack, const struct activation *activation,
                                 const struct parameter *parameter, size_t size)
{
    struct parameter_value value = {VALUE_KNOWN};
    if (parameter->is_constant) {
        memcpy(value.bytes, parameter->constant, size);
        return value;
    }
    const Dwarf_Op *piece = parameter->location.operations;
    size_t left = parameter->location.count;
    if (left == 1 && (piece->atom == DW_OP_implicit_pointer || piece->atom == DW_OP_GNU_implicit_pointer))
        return (struct parameter_value){VALUE_SYNTHETIC};

    struct value_reader reader;
    reader_begin(&reader, stack, activation, &parameter->location, &(unsigned){0});
    for (size_t done = 0; done < size;) {
        size_t count = 0;
        while (count < left && piece[count].atom != DW_OP_piece)
            count++;
        size_t piece_size = count < left ? MIN(piece[count].number, size - done) : size - done;
        if (!read_piece(&reader, parameter, piece, count, value.bytes + done, piece_size))
            return (struct parameter_value){VALUE_UNKNOWN};
        done += piece_size;
        count += count < left;
        piece += count;
        left -= count;
    }
    return value;
}

struct parameter_value value_at_entry(const struct stack_context *stack, const struct activation *activation,
                                      const struct parameter *parameter)
{
    struct parameter_value value = {VALUE_UNKNOWN};
    unsigned number;
    uint64_t word;
    if (!activation->entered_by || parameter->at_entry.count != 1 || parameter->type.size > sizeof word ||
        !operation_register(parameter->at_entry.operations, &number))
        return value;
    struct value_reader reader;
    reader_begin(&reader, stack, activation, &parameter->at_entry, &(unsigned){0});
    if (read_passed_value(&reader, NULL, number, &word)) {
        value.state = VALUE_KNOWN;
        memcpy(value.bytes, &word, parameter->type.size);
    }
    return value;
}

bool value_of_expression(const struct stack_context *stack, const struct activation *activation,
                         const struct expression *expression, uint64_t *result)
{
    struct value_reader reader;
    reader_begin(&reader, stack, activation, expression, &(unsigned){0});
    return evaluate(&reader, expression->operations, expression->count, result);
}
