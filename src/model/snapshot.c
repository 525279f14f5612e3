#include "hstack/model/snapshot.h"

#include <string.h>

bool snapshot_read(const struct snapshot *snapshot, uint64_t address, void *buffer, size_t size)
{
    for (unsigned i = 0; i < snapshot->range_count; i++) {
        const struct memory_range *range = &snapshot->ranges[i];
        uint64_t offset = address - range->start;
        if (offset < range->size && size <= range->size - offset) {
            memcpy(buffer, range->bytes + offset, size);
            return true;
        }
    }
    return false;
}
