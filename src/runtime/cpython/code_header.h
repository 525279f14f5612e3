/* The fields of a code object that name its frames. */
#pragma once

#include "build.h"
#include "memory.h"

enum { CODE_NAME, CODE_FILE, CODE_LINES, CODE_PARTS };

/* Generated code can be replaced by its like at the same addresses. That is looked for among a thread's
 * innermost functions only, as each look lengthens its hold. */
enum { MOST_HASHED_CODES = 4 };

struct code_header {
    uint64_t address, type;
    uint64_t parts[CODE_PARTS]; /* the addresses of two strings, and of the line table */
    uint32_t first_line, first_traceable;
    uint64_t constants, version;
    uint64_t has_hashed_parts;
    /* It tells the object from a later one at its address: a hash of these fields, and perhaps of the start
     * of each part. */
    uint64_t fingerprint;
};

/* Fills the headers, which have their addresses, with one system call for every few dozen. Before 3.12, code
 * objects have no version, so the parts of the first `hashed` are read too. */
bool code_headers_read(const struct python_build *build, struct heap_source source,
                       struct code_header *headers, size_t count, size_t hashed);
