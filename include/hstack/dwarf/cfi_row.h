/* One row of call frame information (CFI), as libdw reads it: the CFA, and a rule for each register. */
#pragma once

#include <elfutils/libdw.h>

enum { CFI_NO_REGISTER = 0xffff };

/* All zeros is a row that needs no freeing. */
struct cfi_row {
    Dwarf_Frame *frame;
    uint64_t start, end; /* only to identify the row: after DW_CFA_restore_state, `start` is too low */
    int return_column;
    bool is_signal_frame;

    Dwarf_Op *cfa;
    size_t cfa_count;      /* 0 if the row is damaged */
    unsigned cfa_register; /* that the CFA's expression starts from, or CFI_NO_REGISTER */
    int64_t cfa_offset;
    bool cfa_is_simple; /* the CFA is just that register plus the offset */
};

/* The register rules of DWARF 5, section 6.4.1. */
struct cfi_rule {
    enum {
        CFI_DAMAGED,
        CFI_UNDEFINED,
        CFI_SAME_VALUE,
        CFI_OFFSET,     /* saved at the CFA plus `offset` */
        CFI_VAL_OFFSET, /* is the CFA plus `offset` */
        CFI_REGISTER,   /* is in register `number` */
        CFI_EXPRESSION, /* saved at the address that `operations` compute */
        CFI_VAL_EXPRESSION,
    } kind;
    int64_t offset;
    uint64_t number;
    Dwarf_Op *operations, storage[3];
    size_t count;
};

/* False if `cfi` is NULL, or has no FDE for the address. */
bool cfi_row_read(Dwarf_CFI *cfi, uint64_t address, struct cfi_row *row);
void cfi_row_free(struct cfi_row *row);

void cfi_row_rule(const struct cfi_row *row, unsigned register_number, struct cfi_rule *rule);
