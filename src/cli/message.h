/* Lines for standard error. They are escaped, so they may hold the target's text. */
#pragma once

#include "hstack/base/error.h"

#include <stdbool.h>

void message(const char *format, ...) PRINTF_LIKE(1);

/* Prints the error, unless it is that the reader of standard output has left, and frees it. False for NULL.
 */
bool message_error(struct error *error);

/* A line for a terminal, which the next one replaces. */
void message_progress(const char *format, ...) PRINTF_LIKE(1);
void message_clear_progress(void);
