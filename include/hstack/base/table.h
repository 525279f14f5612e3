/* Rows found by key, kept side by side in the order of their first use. All zeros is an empty table. */
#pragma once

#include "hstack/base/hash_index.h"
#include "hstack/base/vector.h"

/* A row has a member `key`: whole words, without padding. The VECTOR macros read a table too; after
 * VECTOR_SORT, no row can be looked up any more. */
#define TABLE(type) \
    struct { \
        type *items; \
        size_t count, capacity; \
        struct hash_index index; \
    }

/* The row with this key, otherwise zero if it is new. Valid until the next row is added. */
#define TABLE_ROW(table, ...) \
    ({ \
        __auto_type table_ = (table); \
        __typeof__(table_->items->key) key_ = __VA_ARGS__; \
        size_t row_ = HASH_INDEX_FIND(&table_->index, hash_words(&key_, sizeof key_), table_->count, known_, \
                                      memcmp(&table_->items[known_].key, &key_, sizeof key_) == 0); \
        if (row_ == table_->count) \
            VECTOR_PUSH(table_, (__typeof__(*table_->items)){.key = key_}); \
        &table_->items[row_]; \
    })

#define TABLE_FREE(table) (hash_index_free(&(table)->index), VECTOR_FREE(table))
