/* Open addressing rather than uthash, whose handle would be larger than most of these rows. */
#include "hstack/analysis/table.h"

static size_t first_slot(const struct table_index *index, const void *key, size_t key_size)
{
    uint64_t hash = 0;
    for (size_t at = 0; at < key_size; at += sizeof hash) {
        uint64_t word;
        memcpy(&word, (const char *)key + at, sizeof word);
        hash = ((hash << 23 | hash >> 41) ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    }
    return hash >> 32 & (index->capacity - 1);
}

static uint32_t *slot_of(const struct table_index *index, const char *rows, size_t row_size, const void *key,
                         size_t key_size)
{
    size_t at = first_slot(index, key, key_size);
    while (index->slots[at] && memcmp(rows + (index->slots[at] - 1) * row_size, key, key_size) != 0)
        at = (at + 1) & (index->capacity - 1);
    return &index->slots[at];
}

size_t table_find(struct table_index *index, const void *rows, size_t count, size_t row_size, const void *key,
                  size_t key_size)
{
    if (2 * count >= index->capacity) {
        free(index->slots);
        index->capacity = MAX(2 * index->capacity, 16);
        index->slots = xcalloc(index->capacity, sizeof *index->slots);
        for (size_t i = 0; i < count; i++)
            *slot_of(index, rows, row_size, (const char *)rows + i * row_size, key_size) = i + 1;
    }
    uint32_t *slot = slot_of(index, rows, row_size, key, key_size);
    if (!*slot)
        *slot = count + 1;
    return *slot - 1;
}
