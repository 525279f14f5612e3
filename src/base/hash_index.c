#include "hstack/base/hash_index.h"

#include "hstack/base/memory.h"

#include <stdlib.h>

uint64_t hash_words(const void *key, size_t size)
{
    uint64_t hash = 0, word;
    for (size_t at = 0; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, (const char *)key + at, sizeof word);
        hash = hash_mix(hash, word);
    }
    return hash;
}

void hash_index_grow(struct hash_index *index)
{
    struct hash_index old = *index;
    index->capacity = MAX(2 * old.capacity, 16);
    index->slots = xcalloc(index->capacity, sizeof *index->slots);
    for (size_t i = 0; i < old.capacity; i++) {
        if (!old.slots[i].number)
            continue;
        size_t at = old.slots[i].hash & (index->capacity - 1);
        while (index->slots[at].number)
            at = (at + 1) & (index->capacity - 1);
        index->slots[at] = old.slots[i];
    }
    free(old.slots);
}

void hash_index_free(struct hash_index *index)
{
    free(index->slots);
    *index = (struct hash_index){0};
}
