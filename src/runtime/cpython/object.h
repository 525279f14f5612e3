/* Reads the few kinds of Python object that lead to names. An address that holds anything else gives 0. */
#pragma once

#include "build.h"
#include "hstack/base/bytes.h"
#include "memory.h"

struct object_reader {
    const struct python_build *build;
    struct page_cache memory;
};

void object_reader_start(struct object_reader *reader, const struct python_build *build,
                         struct address_space *space);

/* The word at an offset of an object. */
static inline uint64_t object_word(struct object_reader *reader, uint64_t object, uint64_t offset)
{
    return page_cache_word(&reader->memory, object + offset);
}

bool object_type_is_named(struct object_reader *reader, uint64_t type, const char *name);

/* A str, as UTF-8 in a new string. NULL for one that is too long to be a name or a path. */
char *object_text(struct object_reader *reader, uint64_t object);

/* Appends the content of a bytes object. */
bool object_bytes(struct object_reader *reader, uint64_t object, struct bytes *bytes);

/* The value in a dict for a key that is a str, or an int below 2**61. */
uint64_t object_item(struct object_reader *reader, uint64_t dict, const char *key);
uint64_t object_item_by_number(struct object_reader *reader, uint64_t dict, uint64_t key);

/* An entry of the __dict__ of an instance or a module. */
uint64_t object_attribute(struct object_reader *reader, uint64_t object, const char *name);
