/* A hash index, with linear probing, of items that the caller keeps in an array. It maps an item's hash to
 * its number in that array. All zeros is an empty index. */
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

uint64_t hash_text(const char *text, size_t length);

void hash_index_grow(struct hash_index *index);
void hash_index_free(struct hash_index *index);

/* For an item that is in the index with this hash: forgets it; gives it a new number. */
void hash_index_remove(struct hash_index *index, uint64_t hash, size_t number);
void hash_index_renumber(struct hash_index *index, uint64_t hash, size_t number, size_t new_number);

#define HASH_INDEX_NONE SIZE_MAX

/* The number of the item with this hash for which `is_equal`, an expression in `candidate`, holds; or
 * HASH_INDEX_NONE. */
#define HASH_INDEX_LOOKUP(index, mixed, candidate, is_equal) \
    ({ \
        const struct hash_index *index_ = (index); \
        uint32_t hash_ = (uint32_t)((mixed) >> 32); \
        index_->count ? (size_t)HASH_INDEX_PROBE_(candidate, is_equal)->number - 1 : HASH_INDEX_NONE; \
    })

/* The same, but if there is no such item, `fresh` is entered and is the result: the caller must then add that
 * item. */
#define HASH_INDEX_FIND(index, mixed, fresh, candidate, is_equal) \
    ({ \
        struct hash_index *index_ = (index); \
        if (2 * index_->count >= index_->capacity) \
            hash_index_grow(index_); \
        uint32_t hash_ = (uint32_t)((mixed) >> 32); \
        struct hash_slot *found_ = HASH_INDEX_PROBE_(candidate, is_equal); \
        if (!found_->number) { \
            *found_ = (struct hash_slot){hash_, (uint32_t)(fresh) + 1}; \
            index_->count++; \
        } \
        (size_t) found_->number - 1; \
    })

/* The slot of the equal item, or the empty slot where it belongs. */
#define HASH_INDEX_PROBE_(candidate, is_equal) \
    ({ \
        struct hash_slot *slot_; \
        for (size_t at_ = hash_;; at_++) { \
            slot_ = &index_->slots[at_ & (index_->capacity - 1)]; \
            size_t candidate = slot_->number - 1; \
            if (!slot_->number || (slot_->hash == hash_ && (is_equal))) \
                break; \
        } \
        slot_; \
    })
