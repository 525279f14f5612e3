/* Rows found by key, kept side by side in the order of their first use. All zeros is an empty table. */
#pragma once

#include "hstack/base/vector.h"

#include <stdint.h>

struct table_index {
    uint32_t *slots; /* a row's number, plus 1 */
    size_t capacity;
};

/* A row's first member is `key`: whole words, without padding. The VECTOR macros read a table too; after
 * VECTOR_SORT, no row can be looked up any more. */
#define TABLE(type) \
    struct { \
        type *items; \
        size_t count, capacity; \
        struct table_index index; \
    }

/* The row with this key, otherwise zero if it is new. Valid until the next row is added. */
#define TABLE_ROW(table, ...) \
    ({ \
        __auto_type table_ = (table); \
        __typeof__(table_->items->key) key_ = __VA_ARGS__; \
        size_t row_ = table_find(&table_->index, table_->items, table_->count, sizeof *table_->items, &key_, \
                                 sizeof key_); \
        if (row_ == table_->count) \
            VECTOR_PUSH(table_, (__typeof__(*table_->items)){.key = key_}); \
        &table_->items[row_]; \
    })

#define TABLE_FREE(table) \
    (free((table)->index.slots), (table)->index = (struct table_index){0}, VECTOR_FREE(table))

/* The number of the row with this key. If that is `count`, the caller must add the row. */
size_t table_find(struct table_index *index, const void *rows, size_t count, size_t row_size, const void *key,
                  size_t key_size);
