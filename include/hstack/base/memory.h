/* Allocation that does not return failure: libiberty's xmalloc, xcalloc, xrealloc, xstrdup, xstrndup and
 * xmemdup, with its ARRAY_SIZE. Check a size read from a file before passing it here. */
#pragma once

#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty.h>
#pragma GCC poison xasprintf xvasprintf

/* Those of <sys/param.h> evaluate an argument twice, and a second read of a file or a clock may differ. */
#undef MIN
#undef MAX
#define MIN(a, b) CHOOSE_BY(a, <, b, __COUNTER__)
#define MAX(a, b) CHOOSE_BY(a, >, b, __COUNTER__)
#define CHOOSE_BY(a, order, b, id) CHOOSE_NAMED(a, order, b, id)
#define CHOOSE_NAMED(a, order, b, id) \
    ({ \
        typeof(1 ? (a) : (b)) left_##id = (a), right_##id = (b); \
        left_##id order right_##id ? left_##id : right_##id; \
    })

/* A heap copy of a struct with the given initializers: NEW(struct point, .x = 1). */
#define NEW(type, ...) ((type *)xmemdup(&(type){__VA_ARGS__}, sizeof(type), sizeof(type)))

/* A new string. libiberty's xasprintf is unsafe: it overruns its buffer if %s follows %zu. */
char *text_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *text_format_list(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0), returns_nonnull));

/* In a function whose last named parameter is `format`: the formatted text, in a new string. */
#define FORMATTED(format) \
    ({ \
        va_list arguments; \
        va_start(arguments, format); \
        char *formatted = text_format_list(format, arguments); \
        va_end(arguments); \
        formatted; \
    })
