/* The memory that records are read into. A queued record stays in place, and keeps a reference to its block.
 */
#pragma once

#include "hstack/base/vector.h"

/* A record's size has 16 bits, so a block always has room for the rest of one. */
enum { PERF_BLOCK_SIZE = 256 << 10 };

/* All zeros is an empty one. */
struct perf_pool {
    VECTOR(struct perf_block *) spare;
    size_t bytes_in_use;
};

struct perf_block {
    struct perf_pool *pool;
    size_t size, references;
    uint8_t bytes[];
};

/* The caller has the only reference. */
struct perf_block *perf_block_new(struct perf_pool *pool, size_t size);
void perf_block_release(struct perf_block *block);

void perf_pool_free(struct perf_pool *pool);
