/* Runs a function of a text in a child process, for library code whose time and stack the text decides. */
#pragma once

#include <stddef.h>

enum { LONGEST_CONFINED_RESULT = 1 << 20 };

/* The result of `function`, interned. NULL if that is NULL or too long, or if the function crashes or takes
 * more than a fifth of a second of CPU time. The answer for each text is remembered. */
const char *confined_call(char *(*function)(const char *text), const char *text, size_t stack_size);
