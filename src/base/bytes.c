/* Appends to a growing array of bytes. */
#include "hstack/base/bytes.h"

uint8_t *bytes_reserve(struct bytes *bytes, size_t size)
{
    if (!bytes->items || bytes->capacity - bytes->count < size) {
        bytes->capacity = MAX(2 * bytes->capacity, bytes->count + size);
        bytes->items = xrealloc(bytes->items, bytes->capacity);
    }
    return bytes->items + bytes->count;
}

void bytes_append(struct bytes *bytes, const void *data, size_t size)
{
    if (size)
        memcpy(bytes_reserve(bytes, size), data, size);
    bytes->count += size;
}

void bytes_append_varint(struct bytes *bytes, uint64_t value)
{
    uint8_t *at = bytes_reserve(bytes, LONGEST_VARINT);
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    bytes->count = (size_t)(at - bytes->items);
}

void bytes_append_block(struct bytes *bytes, const void *data, size_t size)
{
    bytes_append_varint(bytes, size);
    bytes_append(bytes, data, size);
}

void bytes_free(struct bytes *bytes)
{
    VECTOR_FREE(bytes);
}
