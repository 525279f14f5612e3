/* Allocates and reuses the reference-counted blocks that hold records. */
#include "perf_block.h"

struct perf_block *perf_block_new(struct perf_pool *pool, size_t size)
{
    /* The block that was freed last is the likeliest to be in the CPU cache. */
    struct perf_block *block = size == PERF_BLOCK_SIZE && pool->spare.count
                                   ? pool->spare.items[--pool->spare.count]
                                   : xmalloc(sizeof *block + size);
    *block = (struct perf_block){pool, size, .references = 1};
    pool->bytes_in_use += size;
    return block;
}

void perf_block_release(struct perf_block *block)
{
    if (!block || --block->references)
        return;
    block->pool->bytes_in_use -= block->size;
    if (block->size == PERF_BLOCK_SIZE)
        VECTOR_PUSH(&block->pool->spare, block);
    else
        free(block);
}

void perf_pool_free(struct perf_pool *pool)
{
    VECTOR_FOR_EACH (block, &pool->spare)
        free(*block);
    VECTOR_FREE(&pool->spare);
}
