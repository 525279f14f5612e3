/* Reading a parameter from where DWARF says that it is. */
#include "activation.h"
#include "hstack/arch/expression.h"
#include "hstack/model/profile.h"

#include <dwarf.h>

/* An entry value may rest on others, frame after frame. */
enum { MOST_CALLERS_ASKED = 64 };

struct reader {
    struct expression_context context;
    struct registers saved_registers; /* of a tail call */
    const struct stack *stack;
    const struct activation *activation;
    Dwarf_Attribute attribute;
    unsigned *callers_asked;
    bool is_alone; /* the operation is the whole expression, so the bits of a typed value pass unchanged */
};

static bool read_memory(struct expression_context *context, uint64_t address, void *buffer, size_t size)
{
    const struct stack *stack = CONTAINER_OF(context, struct reader, context)->stack;
    if (snapshot_read(stack->snapshot, address, buffer, size))
        return true;
    /* The thread has run on since its stack was copied. */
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

static void reader_begin(struct reader *reader, const struct stack *stack,
                         const struct activation *activation, const struct expression *expression,
                         unsigned *callers_asked)
{
    const struct frame_state *state = activation->state;
    const struct arch *arch = stack->snapshot->arch;
    reader->context = (struct expression_context){
        arch->word_size, &state->registers, activation->bias, state->cfa_known,
        state->cfa,      read_memory,       read_operand,
    };
    reader->stack = stack;
    reader->activation = activation;
    reader->attribute = expression->attribute;
    reader->callers_asked = callers_asked;
    if (activation->is_tail) {
        reader->saved_registers = state->registers;
        reader->saved_registers.known &= arch->callee_saved;
        reader->context.registers = &reader->saved_registers;
        reader->context.cfa_known = false;
    }
}

static bool read_register(const struct reader *reader, unsigned number, uint64_t *value)
{
    const struct snapshot *snapshot = reader->stack->snapshot;
    unsigned vector = number - snapshot->arch->first_vector;
    if (vector >= snapshot->vector_count)
        return registers_get(reader->context.registers, number, value);
    *value = snapshot->vectors[vector];
    return reader->activation->is_top;
}

static bool evaluate(struct reader *reader, const Dwarf_Op *operations, size_t count, uint64_t *result)
{
    unsigned number;
    if (count == 1 && operation_register(operations, &number))
        return read_register(reader, number, result);
    reader->is_alone = count == 1;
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

/* Only to integers. clang gives its type of one bit the size 0 or 1, so there the name must tell. */
static bool convert(struct reader *reader, const Dwarf_Op *operation, uint64_t *value)
{
    Dwarf_Die type;
    Dwarf_Attribute attribute;
    Dwarf_Word encoding;
    if (operation->number == 0) /* back to no type */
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

/* The stack of values knows no types, which is right only if nothing is computed after a conversion. */
static bool compute_converted(struct reader *reader, const Dwarf_Op *operations, size_t count,
                              uint64_t *result)
{
    size_t untyped = count;
    while (untyped && is_conversion(&operations[untyped - 1]))
        untyped--;
    reader->is_alone = false;
    bool is_known = expression_evaluate(&reader->context, operations, untyped, result);
    for (size_t i = untyped; i < count && is_known; i++)
        is_known = convert(reader, &operations[i], result);
    return is_known;
}

/* A computed value. A float in memory is passed on as a typed load, which changes no bit. */
static bool compute(struct reader *reader, const Dwarf_Op *operations, size_t count, uint64_t *result)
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

static bool evaluate_in(const struct reader *asker, const struct activation *activation,
                        const struct expression *expression, uint64_t *result)
{
    struct reader reader;
    reader_begin(&reader, asker->stack, activation, expression, asker->callers_asked);
    return ++*asker->callers_asked <= MOST_CALLERS_ASKED &&
           compute(&reader, expression->operations, expression->count, result);
}

static bool read_frame_base(const struct reader *reader, uint64_t *base)
{
    const struct activation *activation = reader->activation;
    return !activation->is_tail && (!activation->is_interrupted || place_has_frame_base(activation->place)) &&
           evaluate_in(reader, activation, &activation->place->frame_base, base);
}

static bool evaluate_passed(const struct reader *reader, const void *parameter, unsigned register_number,
                            uint64_t *value)
{
    const struct activation *activation = reader->activation;
    const struct expression *passed =
        activation->entered_by ? call_site_passed(activation->entered_by, parameter, register_number) : NULL;
    return passed && evaluate_in(reader, activation + 1, passed, value) &&
           !function_may_reenter(reader->stack, activation->place->function);
}

static bool ask_caller(const struct reader *reader, const void *parameter, unsigned register_number,
                       uint64_t *value)
{
    struct entry_values *entry = reader->activation->entry_values;
    if (parameter || !entry || register_number >= ARGUMENT_REGISTERS)
        return evaluate_passed(reader, parameter, register_number, value);
    uint16_t bit = 1 << register_number;
    if (!(entry->asked & bit)) {
        entry->values[register_number] = 0;
        if (evaluate_passed(reader, NULL, register_number, &entry->values[register_number]))
            entry->known |= bit;
        if (*reader->callers_asked <= MOST_CALLERS_ASKED)
            entry->asked |= bit;
    }
    *value = entry->values[register_number];
    return entry->known & bit;
}

static bool is_typed_register(const Dwarf_Op *operation)
{
    return operation->atom == DW_OP_regval_type || operation->atom == DW_OP_GNU_regval_type;
}

static bool read_entry_value(struct reader *reader, const Dwarf_Op *operation, uint64_t *value)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *inner;
    size_t count;
    unsigned number;
    if (dwarf_getlocation_attr(&reader->attribute, operation, &attribute) ||
        dwarf_getlocation(&attribute, &inner, &count) || count != 1)
        return false;
    if (is_typed_register(inner))
        return reader->is_alone && ask_caller(reader, NULL, inner->number, value);
    return operation_register(inner, &number) && ask_caller(reader, NULL, number, value);
}

/* The compiler has removed the parameter from the function, but its caller knows the value. */
static bool read_removed_parameter(struct reader *reader, const Dwarf_Op *operation, uint64_t *value)
{
    Dwarf_Die declared;
    return dwarf_getlocation_die(&reader->attribute, operation, &declared) == 0 &&
           ask_caller(reader, declared.addr, 0, value);
}

/* The bytes that DW_OP_implicit_value and DW_OP_const_type carry. */
static bool read_block(struct reader *reader, const Dwarf_Op *operation, void *bytes, size_t room)
{
    Dwarf_Attribute attribute;
    Dwarf_Block block;
    memset(bytes, 0, room);
    return dwarf_getlocation_attr(&reader->attribute, operation, &attribute) == 0 &&
           dwarf_formblock(&attribute, &block) == 0 && memcpy(bytes, block.data, MIN(block.length, room));
}

static bool read_indexed_address(struct reader *reader, const Dwarf_Op *operation, uint64_t *value)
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
    struct reader *reader = CONTAINER_OF(context, struct reader, context);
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
        return reader->is_alone && read_block(reader, operation, value, sizeof *value);
    default:
        return is_typed_register(operation) && reader->is_alone &&
               read_register(reader, operation->number, value);
    }
}

/* Where the prologue has yet to store a parameter, its slot holds what an earlier call left there. */
static bool is_slot_filled(const struct reader *reader, const struct parameter *parameter, uint64_t address)
{
    const struct activation *activation = reader->activation;
    bool passed_on_stack = reader->context.cfa_known && address >= reader->context.cfa &&
                           parameter->location.operations[0].atom == DW_OP_fbreg;
    return !activation->is_interrupted || !parameter->has_one_location || passed_on_stack ||
           place_has_stored_arguments(activation->place);
}

static bool read_piece(struct reader *reader, const struct parameter *parameter, const Dwarf_Op *operations,
                       size_t count, uint8_t *bytes, size_t size)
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

struct value value_now(const struct stack *stack, const struct activation *activation,
                       const struct parameter *parameter, size_t size)
{
    struct value value = {VALUE_KNOWN};
    if (parameter->is_constant) {
        memcpy(value.bytes, parameter->constant, size);
        return value;
    }
    const Dwarf_Op *piece = parameter->location.operations;
    size_t left = parameter->location.count;
    if (left == 1 && (piece->atom == DW_OP_implicit_pointer || piece->atom == DW_OP_GNU_implicit_pointer))
        return (struct value){VALUE_SYNTHETIC};

    struct reader reader;
    reader_begin(&reader, stack, activation, &parameter->location, &(unsigned){0});
    for (size_t done = 0; done < size;) {
        size_t count = 0;
        while (count < left && piece[count].atom != DW_OP_piece)
            count++;
        size_t piece_size = count < left ? MIN(piece[count].number, size - done) : size - done;
        if (!read_piece(&reader, parameter, piece, count, value.bytes + done, piece_size))
            return (struct value){VALUE_UNKNOWN};
        done += piece_size;
        count += count < left;
        piece += count;
        left -= count;
    }
    return value;
}

struct value value_at_entry(const struct stack *stack, const struct activation *activation,
                            const struct parameter *parameter)
{
    struct value value = {VALUE_UNKNOWN};
    unsigned number;
    uint64_t word;
    if (!activation->entered_by || parameter->at_entry.count != 1 || parameter->type.size > sizeof word ||
        !operation_register(parameter->at_entry.operations, &number))
        return value;
    struct reader reader;
    reader_begin(&reader, stack, activation, &parameter->at_entry, &(unsigned){0});
    if (ask_caller(&reader, NULL, number, &word)) {
        value.state = VALUE_KNOWN;
        memcpy(value.bytes, &word, parameter->type.size);
    }
    return value;
}

bool value_of_expression(const struct stack *stack, const struct activation *activation,
                         const struct expression *expression, uint64_t *result)
{
    struct reader reader;
    reader_begin(&reader, stack, activation, expression, &(unsigned){0});
    return evaluate(&reader, expression->operations, expression->count, result);
}
