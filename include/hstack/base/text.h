/* Text that comes from the target: names of threads, symbols and files. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Writes valid UTF-8 that cannot control a terminal or end a line: control characters, marks that reorder
 * text, and bytes that are not UTF-8 become `\n`, `\t` or `\xNN`. Escaping twice changes nothing more. */
void text_write(FILE *out, const char *text);

/* The same, in a new string. */
char *text_escape(const char *text);

/* Steps over one letter of escaped text, and returns the columns that it takes in a terminal. */
unsigned text_next_letter(const char **text);

/* The columns of the whole text, and the end of its longest beginning that fits. */
unsigned text_width(const char *text);
const char *text_fitting_end(const char *text, unsigned room);

/* open_memstream that does not fail. */
FILE *text_stream(char **text, size_t *length);

/* A copy that is never freed, and that equal texts share, so that equal texts compare as equal pointers. NULL
 * stays NULL. */
const char *text_intern(const char *text);
const char *text_intern_length(const char *text, size_t length);

/* Whether `word`, which may be NULL, is one of the space-separated words of `list`. */
bool text_lists(const char *list, const char *word);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* The ending of a noun: "%zu thread%s". */
static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
