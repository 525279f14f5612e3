/* Names the frames of a chain. Each code object is read once, and each of its instructions looked up once. */
#pragma once

#include "chain.h"
#include "hstack/base/bytes.h"
#include "hstack/base/table.h"

struct known_code {
    uint64_t key;             /* its fingerprint */
    struct location location; /* without a line */
    bool is_system;
    struct bytes lines;
};

struct known_instruction {
    struct {
        uint64_t fingerprint, instruction;
    } key;
    struct frame frame;
};

/* All zeros is an empty cache. */
struct code_objects {
    uint64_t code_type; /* the address of PyCode_Type, once seen */
    TABLE(struct known_code) codes;
    TABLE(struct known_instruction) instructions;
    size_t line_bytes;
};

/* False if the frame's code is not, or is no longer, a code object. The site is NULL for a frame that has not
 * begun to run, which Python's own tracebacks leave out too. */
bool code_objects_name(struct code_objects *cache, struct runtime *runtime, const struct python_build *build,
                       const struct code_header *code, const struct chain_frame *frame, struct frame *named);

void code_objects_free(struct code_objects *cache);
