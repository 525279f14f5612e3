/* Reads symbols, class names and field offsets from a JVM's class metadata. */
#include "classes.h"

#include "hstack/base/cleanup.h"

enum { LARGEST_TABLE = 16 << 20, LONGEST_SYMBOL = 4096, MOST_ANCESTORS = 64, MOST_FIELDS = 256 };

void *jvm_copy(const struct jvm *jvm, uint64_t address, uint64_t size)
{
    AUTO_FREE void *copy = size <= LARGEST_TABLE ? xmalloc(size) : NULL;
    return copy && (!size || address_space_read(jvm->space, address, copy, size)) ? TAKE(copy) : NULL;
}

uint32_t jvm_next_number(const struct jvm *jvm, struct cursor *stream)
{
    enum { LONGEST = 5, FIRST_CONTINUED = 192, BITS = 6 };
    /* From Java 20, no byte of a number is 0. */
    uint32_t number = 0, least = jvm->layout.version >= 20;
    for (unsigned i = 0; i < LONGEST; i++) {
        uint32_t byte = (uint32_t)cursor_number(stream, 1);
        if (!cursor_require(stream, byte >= least))
            return 0;
        number += (byte - least) << (BITS * i);
        if (byte < FIRST_CONTINUED)
            break;
    }
    return number;
}

static char *symbol_text(const struct jvm *jvm, uint64_t symbol)
{
    uint64_t length = JVM_READ(jvm, symbol, symbol_length);
    if (!length || length > LONGEST_SYMBOL)
        return NULL;
    AUTO_FREE char *text = xcalloc(length + 1, 1);
    bool is_read = address_space_read(jvm->space, symbol + jvm->layout.symbol_body.offset, text, length);
    return is_read && strlen(text) == length ? TAKE(text) : NULL;
}

char *java_pool_text(const struct jvm *jvm, uint64_t pool, uint64_t index)
{
    if (!index || index >= JVM_READ(jvm, pool, pool_length))
        return NULL;
    return symbol_text(jvm, jvm_word(jvm, pool + jvm->layout.size_of.pool + index * sizeof(uint64_t)));
}

char *java_class_name(const struct jvm *jvm, uint64_t class)
{
    return symbol_text(jvm, JVM_READ(jvm, class, class_name));
}

void java_name_for_display(char *name)
{
    char *address = strstr(name, "+0x");
    if (address)
        *address = '\0';
    for (; *name; name++)
        if (*name == '/' || *name == ' ')
            *name = *name == '/' ? '.' : '_';
}

uint64_t java_class_ancestor(const struct jvm *jvm, uint64_t class, const char *name)
{
    for (int i = 0; class && i < MOST_ANCESTORS; i++, class = JVM_READ(jvm, class, class_super)) {
        AUTO_FREE char *found = java_class_name(jvm, class);
        if (found && strcmp(found, name) == 0)
            return class;
    }
    return 0;
}

struct java_field {
    uint32_t name, offset;
    bool is_injected; /* by the VM, so its name is not in the constant pool */
};

/* Up to Java 20: six 16-bit numbers. */
static struct java_field next_packed_field(struct cursor *fields)
{
    enum { INTERNAL = 0x400, TAG_BITS = 2 };
    uint64_t flags = cursor_number(fields, 2), name = cursor_number(fields, 2);
    cursor_bytes(fields, 4);
    return (struct java_field){(uint32_t)name, (uint32_t)cursor_number(fields, 4) >> TAG_BITS,
                               flags & INTERNAL};
}

/* From Java 21: name, signature, offset, access flags, flags, and one more number for some of those flags. */
static struct java_field next_streamed_field(const struct jvm *jvm, struct cursor *fields)
{
    enum { INITIALIZED = 1, INJECTED = 2, GENERIC = 4, CONTENDED = 16 };
    uint32_t numbers[5];
    for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
        numbers[i] = jvm_next_number(jvm, fields);
    for (int more = __builtin_popcount(numbers[4] & (INITIALIZED | GENERIC | CONTENDED)); more > 0; more--)
        jvm_next_number(jvm, fields);
    return (struct java_field){numbers[0], numbers[2], numbers[4] & INJECTED};
}

uint32_t java_field_offset(const struct jvm *jvm, uint64_t class, const char *name)
{
    bool is_stream = jvm->layout.version >= 21;
    uint64_t array = JVM_READ(jvm, class, class_fields), pool = JVM_READ(jvm, class, class_pool);
    uint64_t size = JVM_READ(jvm, array, array_length) * (is_stream ? 1 : 2);
    AUTO_FREE uint8_t *bytes = jvm_copy(jvm, array + jvm->layout.array_bytes.offset, size);
    struct cursor fields = {bytes, bytes ? size : 0};
    for (int counts = is_stream ? 2 : 0; counts > 0; counts--)
        jvm_next_number(jvm, &fields);

    for (int i = 0; i < MOST_FIELDS && fields.left; i++) {
        struct java_field field = is_stream ? next_streamed_field(jvm, &fields) : next_packed_field(&fields);
        AUTO_FREE char *found =
            fields.failed || field.is_injected ? NULL : java_pool_text(jvm, pool, field.name);
        if (found && strcmp(found, name) == 0)
            return field.offset;
    }
    return 0;
}
