/* Steps to the caller by a CFI row that libdw has read. */
#include "cfi.h"
#include "hstack/base/cleanup.h"
#include "hstack/dwarf/expression.h"
#include "hstack/dwarf/unwind_table.h"
#include "hstack/model/profile.h"
#include "hstack/symbolize/debug_info.h"

struct cfi_evaluation {
    struct expression_context context;
    struct cfi_step *step;
};

enum register_recovery { RECOVERED, UNDEFINED, UNKNOWN };

static bool read_word(struct expression_context *context, uint64_t address, void *buffer, size_t size)
{
    struct cfi_evaluation *evaluation = CONTAINER_OF(context, struct cfi_evaluation, context);
    uint64_t word;
    if (size != sizeof word || !evaluation->step->read_word(evaluation->step, address, &word))
        return false;
    memcpy(buffer, &word, size);
    return true;
}

static enum register_recovery recover(struct cfi_evaluation *evaluation, const struct cfi_row *row,
                                      unsigned number, uint64_t *value)
{
    struct expression_context *context = &evaluation->context;
    struct cfi_rule rule;
    cfi_row_rule(row, number, &rule);
    switch (rule.kind) {
    case CFI_DAMAGED:
        return UNKNOWN;
    case CFI_UNDEFINED:
        return UNDEFINED;
    case CFI_SAME_VALUE:
    case CFI_REGISTER:
        return registers_get(context->registers, rule.kind == CFI_REGISTER ? rule.number : number, value)
                   ? RECOVERED
                   : UNKNOWN;
    default:
        if (!expression_evaluate(context, rule.operations, rule.count, value))
            return UNKNOWN;
        bool is_value = rule.kind == CFI_VAL_OFFSET || rule.kind == CFI_VAL_EXPRESSION;
        return is_value || evaluation->step->read_word(evaluation->step, *value, value) ? RECOVERED : UNKNOWN;
    }
}

static bool step_with(Dwarf_CFI *cfi, const struct arch *arch, uint64_t address, struct cfi_step *step)
{
    CLEANUP(cfi_row_free) struct cfi_row row = {0};
    if (!cfi_row_read(cfi, address, &row))
        return false;
    struct registers callee = *step->callee;
    registers_set(&callee, arch->pc, address); /* a PLT's rule looks at the pc's low bits */
    /* Full words even for 32-bit code, so that probe.c can recognise its marker values. */
    struct cfi_evaluation evaluation = {{.word_size = 8, .registers = &callee, .read = read_word}, step};

    uint64_t value;
    step->is_signal_frame = row.is_signal_frame;
    if (!expression_evaluate(&evaluation.context, row.cfa, row.cfa_count, &evaluation.context.cfa))
        return false;
    evaluation.context.cfa_known = true;
    callee = *step->callee; /* a return address that is relative to the pc must include the load bias */
    enum register_recovery recovery = recover(&evaluation, &row, (unsigned)row.return_column, &value);
    step->is_outermost = recovery == UNDEFINED && row.return_column == (int)arch->return_address;
    if (recovery != RECOVERED)
        return step->is_outermost;

    step->caller.known = 0;
    registers_set(&step->caller, arch->pc, value);
    registers_set(&step->caller, arch->sp, evaluation.context.cfa);
    for (unsigned number = 0; number < arch->pc; number++) {
        recovery = recover(&evaluation, &row, number, &value);
        /* libdw 0.188 reports rbx as undefined where the ABI says that it keeps its value. */
        if (recovery == UNDEFINED && arch->callee_saved & REGISTER_BIT(number) &&
            registers_get(&callee, number, &value))
            recovery = RECOVERED;
        if (recovery == RECOVERED && !(number == arch->sp && value == callee.values[number]))
            registers_set(&step->caller, number, value);
    }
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
