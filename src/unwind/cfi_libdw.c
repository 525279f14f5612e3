#include "cfi.h"
#include "hstack/arch/expression.h"
#include "hstack/base/cleanup.h"
#include "hstack/dwarf/unwind_table.h"
#include "hstack/model/profile.h"
#include "hstack/symbolize/debug_info.h"

#include <dwarf.h>

struct evaluation {
    struct expression_context context;
    struct cfi_step *step;
};

enum recovery { RECOVERED, UNDEFINED, UNKNOWN };

static bool read_word(struct expression_context *context, uint64_t address, void *buffer, size_t size)
{
    struct evaluation *evaluation = CONTAINER_OF(context, struct evaluation, context);
    uint64_t word;
    if (size != sizeof word || !evaluation->step->read_word(evaluation->step, address, &word))
        return false;
    memcpy(buffer, &word, size);
    return true;
}

static enum recovery recover(struct evaluation *evaluation, Dwarf_Frame *frame, unsigned number,
                             uint64_t *value)
{
    Dwarf_Op room[3], *operations;
    size_t count;
    struct expression_context *context = &evaluation->context;
    if (dwarf_frame_register(frame, (int)number, room, &operations, &count))
        return UNKNOWN;
    if (count == 0 && operations)
        return UNDEFINED;
    if (count == 0 || operations[0].atom == DW_OP_regx)
        return registers_get(context->registers, count ? operations[0].number : number, value) ? RECOVERED
                                                                                               : UNKNOWN;

    bool is_value = operations[count - 1].atom == DW_OP_stack_value;
    if (!expression_evaluate(context, operations, count - is_value, value))
        return UNKNOWN;
    return is_value || evaluation->step->read_word(evaluation->step, *value, value) ? RECOVERED : UNKNOWN;
}

static bool step_with(Dwarf_CFI *cfi, const struct arch *arch, uint64_t address, struct cfi_step *step)
{
    AUTO_FREE Dwarf_Frame *frame = NULL;
    if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame))
        return false;
    struct registers callee = *step->callee;
    registers_set(&callee, arch->pc, address); /* a PLT's rule looks at the pc's low bits */
    /* Full words even for 32-bit code, so that rule.c can recognise the values that it passes through. */
    struct evaluation evaluation = {{.word_size = 8, .registers = &callee, .read = read_word}, step};

    Dwarf_Op *operations;
    size_t count;
    uint64_t value;
    int return_column = dwarf_frame_info(frame, NULL, NULL, &step->is_signal_frame);
    if (return_column < 0 || dwarf_frame_cfa(frame, &operations, &count) ||
        !expression_evaluate(&evaluation.context, operations, count, &evaluation.context.cfa))
        return false;
    evaluation.context.cfa_known = true;
    enum recovery recovery = recover(&evaluation, frame, (unsigned)return_column, &value);
    step->is_outermost = recovery == UNDEFINED && return_column == (int)arch->return_address;
    if (recovery != RECOVERED)
        return step->is_outermost;

    step->caller.known = 0;
    registers_set(&step->caller, arch->pc, value);
    registers_set(&step->caller, arch->sp, evaluation.context.cfa);
    for (unsigned number = 0; number < arch->pc; number++) {
        recovery = recover(&evaluation, frame, number, &value);
        /* libdw 0.188 calls rbx undefined where the ABI says that it is kept. */
        if (recovery == UNDEFINED && arch->callee_saved & REGISTER_BIT(number) &&
            registers_get(&callee, number, &value))
            recovery = RECOVERED;
        if (recovery == RECOVERED && !(number == arch->sp && value == callee.values[number]))
            registers_set(&step->caller, number, value);
    }
    return true;
}

bool cfi_is_plain(struct image *image, uint64_t address, struct unwind_row *row)
{
    enum { COLUMNS_OF_LIBUNWIND = 128 };
    AUTO_FREE Dwarf_Frame *frame = NULL;
    Dwarf_CFI *cfi = unwind_table_cfi(image);
    Dwarf_Op room[3], *operations;
    size_t count;
    if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame) ||
        dwarf_frame_info(frame, &row->start, &row->end, NULL) != (int)image->arch->return_address ||
        dwarf_frame_cfa(frame, &operations, &count) || count != 1 || operations->atom != DW_OP_bregx ||
        operations->number >= image->arch->pc)
        return false;
    /* Only an expression lies outside `room`. */
    for (int number = 0; number < COLUMNS_OF_LIBUNWIND; number++)
        if (dwarf_frame_register(frame, number, room, &operations, &count) ||
            (count && (operations != room ||
                       (operations->atom == DW_OP_regx && operations->number >= image->arch->pc))))
            return false;
    return true;
}

bool cfi_step_with_eh_frame(struct image *image, uint64_t address, struct cfi_step *step)
{
    return step_with(unwind_table_cfi(image), image->arch, address, step);
}

bool cfi_step_with_debug_frame(struct image *image, uint64_t address, struct cfi_step *step)
{
    return step_with(image_debug_frame(image), image->arch, address, step);
}
