/* The names and the fields of loaded classes. A class is the address of its Klass. */
#pragma once

#include "hstack/base/cursor.h"
#include "layout.h"

/* A JVM's memory, and what is where in it. */
struct jvm {
    struct address_space *space;
    struct vm_layout layout;
};

/* Reads a field of VM_FIELDS from the structure at `object`, which is 0 for a static field. */
#define JVM_READ(jvm, object, field) vm_read((jvm)->space, object, (jvm)->layout.field)

static inline uint64_t jvm_word(const struct jvm *jvm, uint64_t address)
{
    return vm_number(jvm->space, address, sizeof(uint64_t));
}

/* A new copy of `size` bytes; NULL if they cannot be read, or are more than any table of a JVM holds. */
void *jvm_copy(const struct jvm *jvm, uint64_t address, uint64_t size);

/* The next number of HotSpot's compressed streams (UNSIGNED5). */
uint32_t jvm_next_number(const struct jvm *jvm, struct cursor *stream);

/* These give a new string, or NULL. */
char *java_pool_text(const struct jvm *jvm, uint64_t pool, uint64_t index);
char *java_class_name(const struct jvm *jvm, uint64_t class); /* "java/util/Map$Entry" */

/* Changes such a name to "java.util.Map$Entry", without spaces, and without a hidden class's address. */
void java_name_for_display(char *name);

/* The class itself or the superclass that has this name; or 0. */
uint64_t java_class_ancestor(const struct jvm *jvm, uint64_t class, const char *name);

/* The offset in an object of a field that this very class declares; or 0. */
uint32_t java_field_offset(const struct jvm *jvm, uint64_t class, const char *name);
