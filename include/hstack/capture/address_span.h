/* Ranges of a target's addresses, as plain data that can be shared with the ptrace helper. */
#pragma once

#include "hstack/base/search.h"

#include <stdint.h>

struct address_span {
    uint64_t start, end;
};

/* Where a process's mappings are, sorted by address. */
struct mapping_spans {
    const struct address_span *list;
    size_t count;
};

/* NULL if none holds the address. */
static inline const struct address_span *mapping_spans_find(const struct mapping_spans *mappings,
                                                            uint64_t address)
{
    size_t found = SEARCH_FIRST(mappings->count, i, mappings->list[i].end > address);
    return found < mappings->count && mappings->list[found].start <= address ? &mappings->list[found] : NULL;
}
