/* DWARF expressions, as unwind rules and the locations of values use them. */
#pragma once

#include "hstack/model/registers.h"

#include <elfutils/libdw.h>

struct expression {
    Dwarf_Attribute attribute; /* libdw needs it for operands that are stored elsewhere */
    Dwarf_Op *operations;
    size_t count; /* 0 if there is none */
};

struct expression_context {
    unsigned word_size;
    const struct registers *registers;
    uint64_t bias; /* added to DW_OP_addr */
    bool cfa_known;
    uint64_t cfa;

    bool (*read)(struct expression_context *context, uint64_t address, void *buffer, size_t size);
    /* The value of an operation that needs debug information, such as DW_OP_fbreg or DW_OP_entry_value.
     * May be NULL. */
    bool (*operand)(struct expression_context *context, const Dwarf_Op *operation, uint64_t *value);
};

/* The top of the stack after the last operation. False if anything that it needs is unknown, or if the
 * expression is malformed or does not end. The caller handles DW_OP_piece, DW_OP_reg and
 * DW_OP_stack_value. */
bool expression_evaluate(struct expression_context *context, const Dwarf_Op *operations, size_t count,
                         uint64_t *result);

/* The register of a DW_OP_reg0 to DW_OP_reg31, or of a DW_OP_regx. False for any other operation. */
bool operation_register(const Dwarf_Op *operation, unsigned *number);
