/* From an instruction of a code object to its source line. */
#pragma once

#include "hstack/base/cursor.h"

/* The line of the instruction at this many bytes into the bytecode, or 0 if it has none. */
uint32_t line_table_find(struct cursor table, unsigned minor, uint32_t first_line, uint64_t offset);
