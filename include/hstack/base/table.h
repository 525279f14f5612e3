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

/* The row with this key, or NULL. */
#define TABLE_FIND(table, ...) \
    ({ \
        __auto_type table_ = (table); \
        __typeof__(table_->items->key) key_ = __VA_ARGS__; \
        size_t row_ = HASH_INDEX_LOOKUP(&table_->index, hash_words(&key_, sizeof key_), known_, \
                                        memcmp(&table_->items[known_].key, &key_, sizeof key_) == 0); \
        row_ == HASH_INDEX_NONE ? NULL : &table_->items[row_]; \
    })

/* Takes a pointer to a row. The last row moves into its place. */
#define TABLE_REMOVE(table, row) \
    ({ \
        __auto_type gone_ = (row); \
        __auto_type from_ = (table); \
        size_t number_ = (size_t)(gone_ - from_->items), last_ = --from_->count; \
        hash_index_remove(&from_->index, hash_words(&gone_->key, sizeof gone_->key), number_); \
        if (number_ != last_) { \
            *gone_ = from_->items[last_]; \
            hash_index_renumber(&from_->index, hash_words(&gone_->key, sizeof gone_->key), last_, number_); \
        } \
    })

#define TABLE_FREE(table) (hash_index_free(&(table)->index), VECTOR_FREE(table))
