/* A function that can fail returns an error, or NULL for success. The caller frees it or passes it on. */
#pragma once

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, format_index + 1)))

struct error {
    int code;      /* an errno value, or 0 */
    char *message; /* one line: the cause, and the way out. It may hold the target's text, unescaped. */
};

struct error *error_new(int code, const char *format, ...) PRINTF_LIKE(2);

/* Takes its code from errno, and appends ": " and errno's text. */
struct error *error_from_errno(const char *format, ...) PRINTF_LIKE(1);

/* Puts a context and ": " before the message. NULL stays NULL. */
struct error *error_wrap(struct error *error, const char *format, ...) PRINTF_LIKE(2);

void error_free(struct error *error);
