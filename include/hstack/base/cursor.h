/* Reads fields from bytes that may be cut short or unaligned. Past the end, every field is 0 or NULL. */
#pragma once

#include "hstack/base/text.h"

#include <stdint.h>
#include <string.h>

struct cursor {
    const uint8_t *at;
    size_t left;
    bool failed; /* stays set, so one check after several reads is enough */
};

static inline const void *cursor_bytes(struct cursor *cursor, uint64_t size)
{
    if (size > cursor->left) {
        *cursor = (struct cursor){.failed = true};
        return NULL;
    }
    const uint8_t *bytes = cursor->at;
    if (size)
        cursor->at += size;
    cursor->left -= size;
    return bytes;
}

static inline const void *cursor_array(struct cursor *cursor, uint64_t count, size_t size)
{
    uint64_t total;
    return cursor_bytes(cursor, __builtin_mul_overflow(count, size, &total) ? UINT64_MAX : total);
}

/* A little-endian number of up to 8 bytes. */
static inline uint64_t cursor_number(struct cursor *cursor, size_t size)
{
    uint64_t number = 0;
    const void *bytes = cursor_bytes(cursor, size);
    if (bytes)
        memcpy(&number, bytes, size);
    return number;
}

/* Fails the cursor unless the condition holds. Returns whether the cursor is still good. */
static inline bool cursor_require(struct cursor *cursor, bool condition)
{
    cursor->failed |= !condition;
    return !cursor->failed;
}

/* An unsigned LEB128 number. */
static inline uint64_t cursor_varint(struct cursor *cursor)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64 && cursor->left; shift += 7) {
        uint8_t byte = *cursor->at++;
        cursor->left--;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    cursor->failed = true;
    return 0;
}

/* A varint that says how many items follow. Each takes at least a byte, which bounds the count. */
static inline size_t cursor_count(struct cursor *cursor)
{
    uint64_t count = cursor_varint(cursor);
    return cursor_require(cursor, count <= cursor->left) ? count : 0;
}

/* A varint and that many bytes, as bytes_append_block writes them. */
static inline struct cursor cursor_block(struct cursor *cursor)
{
    size_t size = cursor_count(cursor);
    const uint8_t *bytes = cursor_bytes(cursor, size);
    return (struct cursor){bytes, size, cursor->failed};
}

/* The interned text in a field of `size` bytes, which need not hold a NUL. */
static inline const char *cursor_text_field(struct cursor *cursor, uint64_t size)
{
    const char *text = size ? cursor_bytes(cursor, size) : NULL;
    return text ? text_intern_length(text, strnlen(text, size)) : text_intern("");
}

/* The text up to the next NUL, where it lies; "" if there is no NUL. */
static inline const char *cursor_text(struct cursor *cursor)
{
    size_t length = cursor->left ? strnlen((const char *)cursor->at, cursor->left) : 0;
    return cursor_bytes(cursor, length + 1) ?: "";
}
