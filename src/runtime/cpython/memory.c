/* Keeps the latest few pages that were read from the target. */
#include "memory.h"

#include "hstack/os/process_memory.h"

bool heap_read_parts(struct heap_source source, const struct iovec *local, const struct iovec *remote,
                     size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        size += local[i].iov_len;
        if (source.space && !address_space_read(source.space, (uintptr_t)remote[i].iov_base,
                                                local[i].iov_base, local[i].iov_len))
            return false;
    }
    return source.space || process_memory_readv(source.tid, local, remote, count) == (ssize_t)size;
}

void page_cache_start(struct page_cache *cache, struct heap_source source)
{
    cache->source = source;
    cache->has_failed = false;
    cache->count = 0;
}

static const uint8_t *page_at(struct page_cache *cache, uint64_t start)
{
    for (unsigned i = 0; i < MIN(cache->count, CACHED_PAGES); i++)
        if (cache->starts[i] == start)
            return cache->pages[i];
    unsigned slot = cache->count++ % CACHED_PAGES;
    bool is_read = heap_read_parts(cache->source, &(struct iovec){cache->pages[slot], CACHED_PAGE_SIZE},
                                   &(struct iovec){(void *)start, CACHED_PAGE_SIZE}, 1);
    cache->starts[slot] = is_read ? start : UINT64_MAX;
    return is_read ? cache->pages[slot] : NULL;
}

bool page_cache_read(struct page_cache *cache, uint64_t address, void *buffer, size_t size)
{
    while (size) {
        size_t offset = address % CACHED_PAGE_SIZE, part = MIN(size, CACHED_PAGE_SIZE - offset);
        const uint8_t *page = address >= CACHED_PAGE_SIZE ? page_at(cache, address - offset) : NULL;
        if (!page) {
            cache->has_failed = true;
            return false;
        }
        buffer = mempcpy(buffer, page + offset, part);
        address += part;
        size -= part;
    }
    return true;
}

uint64_t page_cache_number(struct page_cache *cache, uint64_t address, size_t size)
{
    uint64_t number = 0;
    return page_cache_read(cache, address, &number, size) ? number : 0;
}
