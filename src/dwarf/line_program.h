/* The state machine of a program in .debug_line. libdw can only decode and sort a whole table, which for a
 * unit built with LTO takes most of a snapshot's time. */
#pragma once

#include "hstack/base/cursor.h"

/* From the program's header. */
struct line_program {
    const uint8_t *operand_counts; /* of each standard opcode, from 1 */
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
    bool starts_as_statement;
};

struct line_row {
    uint64_t address;
    uint64_t base; /* the latest address that the linker filled in */
    uint32_t file, line;
    bool is_statement, ends_sequence, ends_prologue;
};

/* A copy can go on from the same row. */
struct line_cursor {
    struct cursor in;
    struct line_row row;
};

/* `in` has what follows the unit's length, whose field is `width` bytes wide. The cursor is before the first
 * row. */
bool line_program_open(struct cursor in, size_t width, struct line_program *program,
                       struct line_cursor *start);

/* False at the program's end, or where it is damaged. */
bool line_program_step(const struct line_program *program, struct line_cursor *cursor);
