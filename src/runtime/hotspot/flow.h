/* A compiled method describes only its safepoints. This finds those around any other instruction. */
#pragma once

#include "java_code.h"

struct surrounding_records {
    struct pc_record *before, *after; /* NULL for the method's entry, and for its return */
    bool may_loop;                    /* the instruction may be in a loop that passes no record */
};

/* Follows the method's jumps; or, without Capstone, goes by address. The blob's records must be loaded. */
struct surrounding_records flow_surrounding_records(struct java_code *code, struct code_blob *blob,
                                                    uint64_t pc);

/* How far the instruction's sp lies below the method's frame, as it does around some calls of stubs. */
uint64_t flow_pushed_bytes(struct java_code *code, struct code_blob *blob, uint64_t pc);
