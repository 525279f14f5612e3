/* A growing array of bytes, for binary formats. All zeros is an empty one. */
#pragma once

#include "hstack/base/vector.h"

#include <stdint.h>

enum { LONGEST_VARINT = 10 };

struct bytes {
    uint8_t *items;
    size_t count, capacity;
};

/* Room for `size` more bytes, which the caller fills and adds to `count`. */
uint8_t *bytes_reserve(struct bytes *bytes, size_t size);

void bytes_append(struct bytes *bytes, const void *data, size_t size);

/* Seven bits to a byte, lowest first: LEB128, and protobuf's varint. */
void bytes_append_varint(struct bytes *bytes, uint64_t value);

/* Its size as a varint, then the data. */
void bytes_append_block(struct bytes *bytes, const void *data, size_t size);

void bytes_free(struct bytes *bytes);
