/* Reads numbers and blocks from bytes that may hold anything. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Once `failed` is set it stays set, so a reader need only look before it acts. */
struct cursor {
    const uint8_t *at, *end;
    bool failed;
};

static inline size_t cursor_left(const struct cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

/* Whether the condition holds, and all before it did. */
static inline bool cursor_require(struct cursor *cursor, bool condition)
{
    cursor->failed |= !condition;
    return !cursor->failed;
}

static inline uint64_t cursor_number(struct cursor *cursor)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
        uint8_t byte = *cursor->at++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    cursor->failed = true;
    return 0;
}

/* How many items follow. Each takes a byte at least, which bounds the count. */
static inline size_t cursor_count(struct cursor *cursor)
{
    uint64_t count = cursor_number(cursor);
    return cursor_require(cursor, count <= cursor_left(cursor)) ? count : 0;
}

/* The id of an object that may be described again: one of the `count` known so far, or the next. */
static inline bool cursor_id(struct cursor *cursor, size_t count, uint64_t *id)
{
    *id = cursor_number(cursor);
    return cursor_require(cursor, *id <= count);
}

static inline struct cursor cursor_block(struct cursor *cursor)
{
    size_t size = cursor_count(cursor);
    cursor->at += size;
    return (struct cursor){cursor->at - size, cursor->at, cursor->failed};
}

/* Reads a number, and gives that item of the vector; else fails, and gives NULL. */
#define CURSOR_ITEM(cursor, vector) CURSOR_ITEM_AT(cursor, vector, cursor_number(cursor))

#define CURSOR_ITEM_AT(cursor, vector, index) \
    ({ \
        uint64_t index_ = (index); \
        cursor_require(cursor, index_ < (vector)->count) ? &(vector)->items[index_] : NULL; \
    })

/* The same for an item that may be absent: 0, or its index plus 1. */
#define CURSOR_OPTIONAL_ITEM(cursor, vector) \
    ({ \
        uint64_t number_ = cursor_number(cursor); \
        number_ ? CURSOR_ITEM_AT(cursor, vector, number_ - 1) : NULL; \
    })
