/* Parses the two text files that list symbols: a perf map, and kallsyms. */
#pragma once

#include "hstack/base/memory.h"

#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>

enum { LARGEST_SYMBOL_FILE = 1 << 30 };

/* Returns the line at `*at`, cut before its trailing white space, and moves `*at` to the next line. */
static inline char *symbol_file_line(char **at, char *end)
{
    char *line = *at, *stop = memchr(line, '\n', end - line) ?: end;
    *at = MIN(stop + 1, end);
    while (stop > line && isspace((unsigned char)stop[-1]))
        stop--;
    *stop = '\0';
    return line;
}

/* Reads a hexadecimal number, and the blanks that must follow it. */
static inline bool symbol_file_number(char **at, uint64_t *number)
{
    char *start = *at + strspn(*at, " \t"), *end;
    errno = 0;
    *number = strtoull(start, &end, 16);
    *at = end + strspn(end, " \t");
    return isxdigit((unsigned char)*start) && errno == 0 && *at > end;
}
