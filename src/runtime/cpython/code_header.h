/* The fields of a code object that name its frames. */
#pragma once

#include "build.h"
#include "memory.h"

enum { CODE_NAME, CODE_FILE, CODE_LINES, CODE_PARTS };

struct code_header {
    uint64_t address, type;
    uint64_t parts[CODE_PARTS]; /* the addresses of two strings, and of the line table */
    uint32_t first_line, first_traceable;
    /* Of these fields, and of the start of each part. It tells the object from a later one at its address. */
    uint64_t fingerprint;
};

/* Fills the headers, which have their addresses, with two system calls for every few dozen. */
bool code_headers_read(const struct python_build *build, struct heap_source source,
                       struct code_header *headers, size_t count);
