/* Finds items that the caller keeps in an array, by their number. For the lookups of every sample, where
 * uthash's chains would miss the cache at each step. All zeros is an empty index. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct hash_index {
    struct hash_slot {
        uint32_t hash;
        uint32_t number; /* plus 1; 0 in an empty slot */
    } * slots;
    size_t capacity, count;
};

static inline uint64_t hash_mix(uint64_t hash, uint64_t word)
{
    return ((hash << 23 | hash >> 41) ^ word) * UINT64_C(0x9e3779b97f4a7c15);
}

/* For a key without padding. Only whole words count. */
uint64_t hash_words(const void *key, size_t size);

void hash_index_grow(struct hash_index *index);
void hash_index_free(struct hash_index *index);

/* The number of the item with this hash for which `is_equal`, an expression in `candidate`, holds. If there
 * is none, `fresh` is entered and is the result: the caller must then add that item. */
#define HASH_INDEX_FIND(index, mixed, fresh, candidate, is_equal) \
    ({ \
        struct hash_index *index_ = (index); \
        if (2 * index_->count >= index_->capacity) \
            hash_index_grow(index_); \
        uint32_t hash_ = (uint32_t)((mixed) >> 32); \
        struct hash_slot *slot_; \
        for (size_t at_ = hash_;; at_++) { \
            slot_ = &index_->slots[at_ & (index_->capacity - 1)]; \
            size_t candidate = slot_->number - 1; \
            if (!slot_->number || (slot_->hash == hash_ && (is_equal))) \
                break; \
        } \
        if (!slot_->number) { \
            *slot_ = (struct hash_slot){hash_, (uint32_t)(fresh) + 1}; \
            index_->count++; \
        } \
        (size_t) slot_->number - 1; \
    })
