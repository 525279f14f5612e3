/* Objects in the Java heap. An object is its address, and 0 stands for null and for what cannot be read. */
#pragma once

#include "classes.h"
#include "hstack/base/table.h"

struct java_field_row {
    struct {
        uint64_t class;
        const char *declarer, *name;
    } key;
    uint32_t offset;
    bool is_known;
};

/* All zeros but `jvm` is a valid initial value. */
struct java_heap {
    const struct jvm *jvm;
    TABLE(struct java_field_row) fields;
    uint64_t collector, fields_epoch;
    uint64_t text_class; /* of a String's array */

    /* Several fields of one object are mostly wanted in a row, and one read gets them all. */
    struct {
        uint64_t object;
        size_t size;
        uint8_t bytes[256];
    } latest;
};

void java_heap_free(struct java_heap *heap);

/* A collection moves objects, so reads count only if this is the same before and after them, and not 0. */
uint64_t java_heap_epoch(struct java_heap *heap);

/* What a pointer of the VM's own leads to. Later versions keep it in a handle. */
uint64_t java_root(const struct java_heap *heap, uint64_t pointer, bool is_handle);

uint64_t java_class_of(struct java_heap *heap, uint64_t object);

/* The address of a field; 0 unless the object is an instance of `declarer`. Both names are literals. */
uint64_t java_field(struct java_heap *heap, uint64_t object, const char *declarer, const char *name);
uint64_t java_number(const struct java_heap *heap, uint64_t field, size_t size);
uint64_t java_reference(const struct java_heap *heap, uint64_t field);

/* The text of a String or of a char[], cut to `longest` characters, in a new UTF-8 string; or NULL. */
char *java_text(struct java_heap *heap, uint64_t object, size_t longest);
