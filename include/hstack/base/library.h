/* Libraries that are heavy and seldom used are loaded on first use, to keep start-up short.
 * The static build links each function that a LIBRARY_SYMBOL names, from the Makefile's STATIC_LIBRARIES. */
#pragma once

#include "hstack/base/error.h"

#include <stdbool.h>
#include <stddef.h>

extern const bool build_is_static;

struct library_symbol {
    const char *name;
    void *slot; /* the function pointer to fill */
};

/* For a struct of pointers that are named after the functions: `LIBRARY_FUNCTION(cs_open);` declares one,
 * and `LIBRARY_SYMBOL(capstone, cs_open)` is its entry. */
#define LIBRARY_FUNCTION(name) __typeof__(name) *name
#define LIBRARY_SYMBOL(functions, name) \
    { \
#name, &(functions).name \
    }

/* Fills every slot. The error names the Debian package to install. */
struct error *library_load(const char *soname, const char *package, const struct library_symbol *symbols,
                           size_t count);
