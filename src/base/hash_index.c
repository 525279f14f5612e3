/* Hash functions, and the growth of a hash index and removal from it. */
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

uint64_t hash_text(const char *text, size_t length)
{
    uint64_t tail = 0;
    size_t tail_length = length % sizeof tail;
    memcpy(&tail, text + length - tail_length, tail_length);
    return hash_mix(hash_mix(hash_words(text, length), tail), length);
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

static size_t slot_of(const struct hash_index *index, uint64_t hash, size_t number)
{
    size_t at = (hash >> 32) & (index->capacity - 1);
    while (index->slots[at].number != number + 1)
        at = (at + 1) & (index->capacity - 1);
    return at;
}

void hash_index_remove(struct hash_index *index, uint64_t hash, size_t number)
{
    size_t mask = index->capacity - 1, hole = slot_of(index, hash, number);
    /* A search ends at an empty slot, so a later item whose search passes the hole must move into it. */
    for (size_t at = (hole + 1) & mask; index->slots[at].number; at = (at + 1) & mask) {
        if (((at - index->slots[at].hash) & mask) >= ((at - hole) & mask)) {
            index->slots[hole] = index->slots[at];
            hole = at;
        }
    }
    index->slots[hole] = (struct hash_slot){0};
    index->count--;
}

void hash_index_renumber(struct hash_index *index, uint64_t hash, size_t number, size_t new_number)
{
    index->slots[slot_of(index, hash, number)].number = (uint32_t)new_number + 1;
}

void hash_index_free(struct hash_index *index)
{
    free(index->slots);
    *index = (struct hash_index){0};
}
