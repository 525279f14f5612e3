/* Reads a Method's names and its table of lines. */
#include "methods.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"

/* To unload a class and load another in its place takes a collection of the whole heap. */
#define QUICKEST_REUSE (50 * MILLISECOND)

static uint32_t next_difference(const struct jvm *jvm, struct cursor *stream)
{
    uint32_t number = jvm_next_number(jvm, stream);
    return (number >> 1) ^ -(number & 1);
}

/* Each entry is a step in bci and line: five and three bits of one byte, or two numbers after an escape. */
static void read_lines(const struct jvm *jvm, uint64_t start, uint64_t end, struct java_method *method)
{
    enum { ESCAPE = 0xff, LONGEST_ENTRY = 11 };
    uint64_t size = MIN(end - start, (method->code_size + 1) * 2 * LONGEST_ENTRY);
    AUTO_FREE uint8_t *bytes = jvm_copy(jvm, start, size);
    struct cursor stream = {bytes, bytes ? size : 0};
    struct java_line entry = {0};
    for (uint32_t byte; (byte = (uint32_t)cursor_number(&stream, 1));) {
        entry.bci += byte == ESCAPE ? next_difference(jvm, &stream) : byte >> 3;
        entry.line += byte == ESCAPE ? next_difference(jvm, &stream) : byte & 7;
        VECTOR_PUSH(&method->lines, entry);
    }
    if (stream.failed)
        method->lines.count = 0;
}

/* The boot loader has most of the JDK. The JDK also generates the classes of lambdas, which have no source.
 */
static bool is_system_class(const struct jvm *jvm, uint64_t class, const char *name)
{
    return text_starts_with(name, "java/") || text_starts_with(name, "jdk/") ||
           text_starts_with(name, "sun/") || strstr(name, "$$Lambda") ||
           !JVM_READ(jvm, JVM_READ(jvm, class, class_loader_data), loader);
}

static bool read_names(const struct jvm *jvm, uint64_t pool, uint64_t name_index, struct java_method *method)
{
    uint64_t class = JVM_READ(jvm, pool, pool_class), latest_pool = JVM_READ(jvm, class, class_pool);
    /* A redefined class has a newer pool, but that leads back to the class too. */
    if (!class || (latest_pool != pool && JVM_READ(jvm, latest_pool, pool_class) != class))
        return false;
    AUTO_FREE char *class_name = java_class_name(jvm, class);
    AUTO_FREE char *name = java_pool_text(jvm, pool, name_index);
    if (!class_name || !name)
        return false;
    AUTO_FREE char *file = jvm->layout.pool_source.size
                               ? java_pool_text(jvm, pool, JVM_READ(jvm, pool, pool_source))
                               : java_pool_text(jvm, latest_pool, JVM_READ(jvm, class, class_source));
    /* A source file's name is free text, and must not lead to another folder. */
    if (file && strchr(file, '/'))
        memmove(file, lbasename(file), strlen(lbasename(file)) + 1);
    int package = (int)(lbasename(class_name) - class_name);
    AUTO_FREE char *path = file ? text_format("%.*s%s", package, class_name, file) : NULL;
    method->is_system = is_system_class(jvm, class, class_name);
    java_name_for_display(class_name);
    java_name_for_display(name);
    AUTO_FREE char *function = text_format("%s.%s", class_name, name);
    method->location = (struct location){text_intern(function), text_intern(file), text_intern(path)};
    return true;
}

static bool read_method(const struct jvm *jvm, struct java_method *method)
{
    enum { HAS_LINES = 1 };
    const struct vm_layout *layout = &jvm->layout;
    uint8_t fixed[LARGEST_VM_TYPE];
    uint64_t start = JVM_READ(jvm, method->key, method_const), size = layout->size_of.const_method;
    if (!address_space_read(jvm->space, start, fixed, size) ||
        !read_names(jvm, vm_field_in(fixed, size, layout->const_pool),
                    vm_field_in(fixed, size, layout->const_name), method))
        return false;
    method->code = start + size;
    method->code_size = (uint16_t)vm_field_in(fixed, size, layout->const_code_size);
    method->lines.count = 0;
    if (vm_field_in(fixed, size, layout->const_flags) & HAS_LINES)
        read_lines(jvm, method->code + method->code_size,
                   start + vm_field_in(fixed, size, layout->const_words) * sizeof(uint64_t), method);
    return true;
}

const struct java_method *java_method_find(const struct jvm *jvm, struct java_methods *methods,
                                           uint64_t address, uint64_t time)
{
    struct java_method *method = TABLE_ROW(&methods->known, address);
    if (method->read_at && method->read_at + QUICKEST_REUSE > time)
        return method;
    method->read_at = clock_now();
    if (!read_method(jvm, method)) {
        VECTOR_FREE(&method->lines);
        TABLE_REMOVE(&methods->known, method);
        return NULL;
    }
    if (method->location.path && !method->is_system)
        method->location.path = java_source_path(&methods->sources, jvm->space, method->location.path);
    return method;
}

void java_methods_free(struct java_methods *methods)
{
    VECTOR_FOR_EACH (method, &methods->known)
        VECTOR_FREE(&method->lines);
    TABLE_FREE(&methods->known);
    java_sources_free(&methods->sources);
}

uint32_t java_method_line(const struct java_method *method, uint32_t bci)
{
    /* The entries are in no order. Among equal ones, HotSpot takes the first exact one, or else the last. */
    struct java_line best = {0};
    VECTOR_FOR_EACH (entry, &method->lines) {
        if (entry->bci == bci)
            return entry->line;
        if (entry->bci < bci && entry->bci >= best.bci)
            best = *entry;
    }
    return best.line;
}
