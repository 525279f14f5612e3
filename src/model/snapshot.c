/* Reads the stack bytes of a snapshot, and clones it. */
#include "hstack/model/snapshot.h"

#include "hstack/base/memory.h"
#include "hstack/base/search.h"

#include <stdlib.h>

static bool holds(const struct memory_range *range, uint64_t address)
{
    return address - range->start < range->size;
}

static const struct memory_range *range_at(const struct snapshot *snapshot, uint64_t address)
{
    for (unsigned i = 0; i < snapshot->range_count; i++)
        if (holds(&snapshot->ranges[i], address))
            return &snapshot->ranges[i];
    size_t after = SEARCH_FIRST(snapshot->piece_count, i, snapshot->pieces[i].start > address);
    return after && holds(&snapshot->pieces[after - 1], address) ? &snapshot->pieces[after - 1] : NULL;
}

bool snapshot_read(const struct snapshot *snapshot, uint64_t address, void *buffer, size_t size)
{
    while (size) {
        const struct memory_range *range = range_at(snapshot, address);
        if (!range)
            return false;
        size_t offset = address - range->start, part = MIN(size, range->size - offset);
        buffer = mempcpy(buffer, range->bytes + offset, part);
        address += part;
        size -= part;
    }
    return true;
}

static size_t total_size(const struct memory_range *ranges, size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += ranges[i].size;
    return size;
}

size_t snapshot_clone_size(const struct snapshot *snapshot)
{
    return sizeof *snapshot + snapshot->piece_count * sizeof *snapshot->pieces +
           total_size(snapshot->ranges, snapshot->range_count) +
           total_size(snapshot->pieces, snapshot->piece_count);
}

/* Copies the bytes to `*next`, moves that past them, and returns the copy. */
static void *append(uint8_t **next, const void *bytes, size_t size)
{
    void *copy = *next;
    if (size)
        *next = mempcpy(copy, bytes, size);
    return copy;
}

struct snapshot *snapshot_clone(const struct snapshot *snapshot)
{
    /* One block, with the arrays before the stack bytes to keep them aligned. */
    uint8_t *next = xmalloc(snapshot_clone_size(snapshot));
    struct snapshot *clone = append(&next, snapshot, sizeof *snapshot);
    struct memory_range *pieces = append(&next, clone->pieces, clone->piece_count * sizeof *pieces);
    clone->pieces = pieces;
    clone->heap_copy = NULL;
    for (size_t i = 0; i < clone->piece_count; i++)
        pieces[i].bytes = append(&next, pieces[i].bytes, pieces[i].size);
    for (unsigned i = 0; i < clone->range_count; i++)
        clone->ranges[i].bytes = append(&next, clone->ranges[i].bytes, clone->ranges[i].size);
    return clone;
}

void snapshot_free(struct snapshot *clone)
{
    free(clone);
}
