/* Decodes libdw's Dwarf_Frame, which gives every rule as a DWARF expression. */
#include "hstack/dwarf/cfi_row.h"

#include <dwarf.h>
#include <stdlib.h>

bool cfi_row_read(Dwarf_CFI *cfi, uint64_t address, struct cfi_row *row)
{
    *row = (struct cfi_row){.cfa_register = CFI_NO_REGISTER};
    Dwarf_Frame *frame;
    if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame))
        return false;
    row->frame = frame;
    row->return_column = dwarf_frame_info(frame, &row->start, &row->end, &row->is_signal_frame);
    if (row->return_column < 0 || dwarf_frame_cfa(frame, &row->cfa, &row->cfa_count))
        row->cfa_count = 0;
    if (row->cfa_count == 0)
        return true;

    const Dwarf_Op *first = row->cfa;
    if (first->atom == DW_OP_bregx && first->number < CFI_NO_REGISTER) {
        row->cfa_register = (unsigned)first->number;
        row->cfa_offset = (int64_t)first->number2;
        row->cfa_is_simple = row->cfa_count == 1;
    } else if (first->atom >= DW_OP_breg0 && first->atom <= DW_OP_breg31) {
        row->cfa_register = first->atom - DW_OP_breg0;
        row->cfa_offset = (int64_t)first->number;
    }
    return true;
}

void cfi_row_free(struct cfi_row *row)
{
    free(row->frame);
}

void cfi_row_rule(const struct cfi_row *row, unsigned register_number, struct cfi_rule *rule)
{
    if (dwarf_frame_register(row->frame, (int)register_number, rule->storage, &rule->operations,
                             &rule->count)) {
        rule->kind = CFI_DAMAGED;
        return;
    }
    const Dwarf_Op *operations = rule->operations;
    if (rule->count == 0) {
        rule->kind = operations ? CFI_UNDEFINED : CFI_SAME_VALUE;
        return;
    }
    if (operations->atom == DW_OP_regx) {
        rule->kind = CFI_REGISTER;
        rule->number = operations->number;
        return;
    }
    bool is_value = operations[rule->count - 1].atom == DW_OP_stack_value;
    rule->count -= is_value;
    bool adds_constant = rule->count == 2 && operations[1].atom == DW_OP_plus_uconst;
    rule->offset = adds_constant ? (int64_t)operations[1].number : 0;
    if (operations->atom == DW_OP_call_frame_cfa && (rule->count == 1 || adds_constant))
        rule->kind = is_value ? CFI_VAL_OFFSET : CFI_OFFSET;
    else
        rule->kind = is_value ? CFI_VAL_EXPRESSION : CFI_EXPRESSION;
}
