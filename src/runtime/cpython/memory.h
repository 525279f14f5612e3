/* Reads many small fields of the target's memory with few system calls. It allocates nothing. */
#pragma once

#include "hstack/model/heap_copy.h"

#include <sys/uio.h>

enum { CACHED_PAGE_SIZE = 4096, CACHED_PAGES = 8 };

/* What it has read stays as it was then, so it serves one short look at the target. */
struct page_cache {
    struct heap_source source;
    bool has_failed; /* a read has, and gave zeros */
    unsigned count;  /* of pages read */
    uint64_t starts[CACHED_PAGES];
    uint8_t pages[CACHED_PAGES][CACHED_PAGE_SIZE];
};

void page_cache_start(struct page_cache *cache, struct heap_source source);

bool page_cache_read(struct page_cache *cache, uint64_t address, void *buffer, size_t size);

/* A number of 1 to 8 bytes. */
uint64_t page_cache_number(struct page_cache *cache, uint64_t address, size_t size);

static inline uint64_t page_cache_word(struct page_cache *cache, uint64_t address)
{
    return page_cache_number(cache, address, sizeof(uint64_t));
}

/* As process_vm_readv, for parts of equal sizes on both sides. False unless all could be read. */
bool heap_read_parts(struct heap_source source, const struct iovec *local, const struct iovec *remote,
                     size_t count);
