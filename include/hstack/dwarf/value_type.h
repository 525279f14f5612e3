/* The type of a parameter, reduced to what is needed to print its value. */
#pragma once

#include "hstack/base/vector.h"

#include <elfutils/libdw.h>

enum value_kind {
    VALUE_AGGREGATE,
    VALUE_INTEGER,
    VALUE_BOOL,
    VALUE_CHAR,
    VALUE_ENUM,
    VALUE_FLOAT,
    VALUE_POINTER,
    VALUE_STRING,
};

enum { LARGEST_SCALAR = 16 };

struct enumerator {
    const char *name; /* interned, qualified */
    uint64_t value;
};

struct value_type {
    enum value_kind kind;
    uint8_t size;
    bool is_signed;
    bool is_reference; /* to a value of this kind and size */
    VECTOR(struct enumerator) enumerators;
};

/* The type of a variable or a parameter. The caller frees the enumerators. */
struct value_type die_value_type(Dwarf_Die *die);
