/* Recognises a file that holds CPython, and its version. */
#pragma once

#include "hstack/runtime/runtime.h"
#include "layout.h"

struct python_build {
    unsigned minor;
    struct python_layout offsets;
    uint64_t runtime; /* the address of _PyRuntime */
};

/* False if the file holds no CPython, or one that cannot be read, which gets a note. */
bool python_build_find(struct profile *profile, const struct code_region *code, struct python_build *build);
