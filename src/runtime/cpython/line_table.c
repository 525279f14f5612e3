/* Decodes the three formats of CPython's line tables. */
#include "line_table.h"

/* Up to 3.9: each pair is the distance to the next line's first instruction, and to its number. */
static uint32_t find_in_lnotab(struct cursor *table, uint32_t line, uint64_t offset)
{
    for (uint64_t start = 0; table->left >= 2 && (start += cursor_number(table, 1)) <= offset;)
        line += (uint32_t)(int8_t)cursor_number(table, 1);
    return line;
}

/* 3.10: each pair is the size of a range, and the distance to its line. */
static uint32_t find_in_pairs(struct cursor *table, uint32_t line, uint64_t offset)
{
    for (uint64_t end = 0; table->left >= 2;) {
        end += cursor_number(table, 1);
        int8_t step = (int8_t)cursor_number(table, 1);
        bool has_line = step != INT8_MIN;
        line += has_line ? (uint32_t)step : 0;
        if (offset < end)
            return has_line ? line : 0;
    }
    return 0;
}

/* Six bits in a byte, with the sign as the lowest of all. */
static uint32_t signed_varint(struct cursor *table)
{
    enum { GOES_ON = 64 };
    uint64_t value = 0, byte = GOES_ON;
    for (unsigned shift = 0; byte & GOES_ON && shift < 36; shift += 6) {
        byte = cursor_number(table, 1);
        value |= byte % GOES_ON << shift;
    }
    return (uint32_t)(value & 1 ? -(value >> 1) : value >> 1);
}

/* From 3.11: only the first byte of an entry has its top bit set, with a form and a count of code units. */
static uint32_t find_in_locations(struct cursor *table, uint32_t line, uint64_t offset)
{
    enum { IS_FIRST = 128, SAME_LINE = 10, NO_COLUMNS = 13, LONG_FORM = 14, NO_LOCATION = 15 };
    for (uint64_t end = 0; table->left && !table->failed;) {
        uint32_t head = (uint32_t)cursor_number(table, 1), form = head >> 3 & 15;
        if (!(head & IS_FIRST))
            continue;
        if (form == NO_COLUMNS || form == LONG_FORM)
            line += signed_varint(table);
        else if (form > SAME_LINE && form < NO_COLUMNS)
            line += form - SAME_LINE;
        end += sizeof(uint16_t) * (head % 8 + 1);
        if (offset < end)
            return form == NO_LOCATION ? 0 : line;
    }
    return 0;
}

uint32_t line_table_find(struct cursor table, unsigned minor, uint32_t first_line, uint64_t offset)
{
    uint32_t line = minor < 10    ? find_in_lnotab(&table, first_line, offset)
                    : minor == 10 ? find_in_pairs(&table, first_line, offset)
                                  : find_in_locations(&table, first_line, offset);
    return line <= INT32_MAX ? line : 0;
}
