/* Runs a line number program of DWARF 2 to 5, one row at a time. */
#include "line_program.h"

#include <dwarf.h>

enum { LAST_OPCODE = 255 };

bool line_program_open(struct cursor in, size_t width, struct line_program *program,
                       struct line_cursor *start)
{
    uint64_t version = cursor_number(&in, 2);
    cursor_bytes(&in, version >= 5 ? 2 : 0); /* the sizes of an address and of a segment selector */
    uint64_t header_size = cursor_number(&in, width);
    *start = (struct line_cursor){in, {.ends_sequence = true}};
    cursor_bytes(&start->in, header_size);

    program->instruction_size = cursor_number(&in, 1);
    cursor_bytes(&in, version >= 4 ? 1 : 0); /* the operations in a VLIW instruction */
    program->starts_as_statement = cursor_number(&in, 1);
    program->line_base = (int8_t)cursor_number(&in, 1);
    program->line_range = cursor_number(&in, 1);
    program->opcode_base = cursor_number(&in, 1);
    program->operand_counts = cursor_bytes(&in, program->opcode_base - 1);
    return version >= 2 && version <= 5 && program->line_range && !in.failed && !start->in.failed;
}

static int64_t read_signed(struct cursor *in)
{
    size_t left = in->left;
    uint64_t number = cursor_varint(in), bits = 7 * (left - in->left);
    bool is_negative = bits && bits < 64 && number >> (bits - 1);
    return (int64_t)(is_negative ? number | UINT64_MAX << bits : number);
}

/* This and the next are true if the operation makes a row. */
static bool run_extended(struct cursor *in, struct line_row *row)
{
    struct cursor operation = cursor_block(in);
    uint64_t opcode = cursor_number(&operation, 1);
    if (opcode == DW_LNE_set_address && cursor_require(in, operation.left <= sizeof row->address))
        row->base = row->address = cursor_number(&operation, operation.left);
    return row->ends_sequence = opcode == DW_LNE_end_sequence;
}

static bool run(const struct line_program *program, struct cursor *in, struct line_row *row)
{
    uint8_t opcode = *in->at++;
    in->left--;
    if (opcode >= program->opcode_base) {
        uint8_t advance = opcode - program->opcode_base;
        row->address += (uint64_t)(advance / program->line_range) * program->instruction_size;
        row->line += program->line_base + advance % program->line_range;
        return true;
    }
    switch (opcode) {
    case 0:
        return run_extended(in, row);
    case DW_LNS_copy:
        return true;
    case DW_LNS_advance_pc:
        row->address += cursor_varint(in) * program->instruction_size;
        break;
    case DW_LNS_const_add_pc:
        row->address += (uint64_t)((LAST_OPCODE - program->opcode_base) / program->line_range) *
                        program->instruction_size;
        break;
    case DW_LNS_fixed_advance_pc:
        row->address += cursor_number(in, 2);
        break;
    case DW_LNS_advance_line:
        row->line += (uint32_t)read_signed(in);
        break;
    case DW_LNS_set_file:
        row->file = (uint32_t)cursor_varint(in);
        break;
    case DW_LNS_negate_stmt:
        row->is_statement = !row->is_statement;
        break;
    case DW_LNS_set_prologue_end:
        row->ends_prologue = true;
        break;
    default:
        for (unsigned i = 0; i < program->operand_counts[opcode - 1]; i++)
            cursor_varint(in);
    }
    return false;
}

bool line_program_step(const struct line_program *program, struct line_cursor *cursor)
{
    struct line_row *row = &cursor->row;
    if (row->ends_sequence)
        *row = (struct line_row){.file = 1, .line = 1, .is_statement = program->starts_as_statement};
    row->ends_prologue = false;
    while (cursor->in.left && !cursor->in.failed)
        if (run(program, &cursor->in, row))
            return !cursor->in.failed;
    return false;
}
