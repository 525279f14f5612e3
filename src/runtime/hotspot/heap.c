/* Decodes references, object headers and strings, in each of HotSpot's ways to compress them. */
#include "heap.h"

#include "hstack/base/cleanup.h"

enum { MARK_SIZE = 8, COMPACT_CLASS_SHIFT = 42 };

void java_heap_free(struct java_heap *heap)
{
    TABLE_FREE(&heap->fields);
}

uint64_t java_heap_epoch(struct java_heap *heap)
{
    uint64_t collector = JVM_READ(heap->jvm, 0, java_heap);
    if (JVM_READ(heap->jvm, collector, heap_is_collecting))
        return 0;
    uint64_t epoch = JVM_READ(heap->jvm, collector, heap_collections) + 1;
    /* A collection may have unloaded a class. */
    if (epoch != heap->fields_epoch)
        TABLE_FREE(&heap->fields);
    return heap->fields_epoch = epoch;
}

/* ZGC moves objects while the program runs. A reference with an old colour may lead to another object. */
static uint64_t without_color(const struct jvm *jvm, uint64_t pointer)
{
    const struct vm_layout *layout = &jvm->layout;
    if (!layout->uses_zgc)
        return pointer;
    if (layout->x_globals.size && !layout->has_generations)
        return pointer & jvm_word(jvm, JVM_READ(jvm, JVM_READ(jvm, 0, x_globals), x_bad_mask)) ? 0 : pointer;
    uint64_t globals = JVM_READ(jvm, 0, z_globals);
    if (pointer & jvm_word(jvm, JVM_READ(jvm, globals, z_bad_mask)))
        return 0;
    return pointer >> jvm_word(jvm, JVM_READ(jvm, globals, z_shift)) % 64;
}

uint64_t java_root(const struct java_heap *heap, uint64_t pointer, bool is_handle)
{
    return without_color(heap->jvm, is_handle ? jvm_word(heap->jvm, pointer) : pointer);
}

uint64_t java_reference(const struct java_heap *heap, uint64_t field)
{
    const struct jvm *jvm = heap->jvm;
    if (!jvm->layout.compresses_oops)
        return without_color(jvm, jvm_word(jvm, field));
    uint64_t narrow = vm_number(jvm->space, field, sizeof(uint32_t));
    return narrow ? jvm->layout.references.base + (narrow << jvm->layout.references.shift) : 0;
}

uint64_t java_class_of(const struct java_heap *heap, uint64_t object)
{
    const struct jvm *jvm = heap->jvm;
    if (!jvm->layout.compresses_classes)
        return jvm_word(jvm, object + MARK_SIZE);
    uint64_t narrow = jvm->layout.has_compact_headers
                          ? jvm_word(jvm, object) >> COMPACT_CLASS_SHIFT
                          : vm_number(jvm->space, object + MARK_SIZE, sizeof(uint32_t));
    return narrow ? jvm->layout.classes.base + (narrow << jvm->layout.classes.shift) : 0;
}

uint64_t java_field(struct java_heap *heap, uint64_t object, const char *declarer, const char *name)
{
    uint64_t class = object ? java_class_of(heap, object) : 0;
    if (!class)
        return 0;
    struct java_field_row *row = TABLE_ROW(&heap->fields, {class, declarer, name});
    if (!row->is_known)
        row->offset = java_field_offset(heap->jvm, java_class_ancestor(heap->jvm, class, declarer), name);
    row->is_known = true;
    return row->offset ? object + row->offset : 0;
}

static void write_utf8(FILE *out, uint32_t point)
{
    int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    fputc((int)((more ? 0xff80 >> more & 0xff : 0) | point >> 6 * more), out);
    while (more-- > 0)
        fputc((int)(0x80 | (point >> 6 * more & 0x3f)), out);
}

/* Its units are Latin-1 or UTF-16. */
static char *to_utf8(struct cursor units, size_t width)
{
    char *text;
    size_t length;
    FILE *out = text_stream(&text, &length);
    while (units.left) {
        uint32_t point = (uint32_t)cursor_number(&units, width);
        if (point >> 10 == 0xd800 >> 10 && units.left)
            point = 0x10000 + ((point & 0x3ff) << 10 | (cursor_number(&units, width) & 0x3ff));
        write_utf8(out, point);
    }
    fclose(out);
    return text;
}

char *java_text(struct java_heap *heap, uint64_t object, size_t longest)
{
    const struct jvm *jvm = heap->jvm;
    uint64_t value = java_field(heap, object, "java/lang/String", "value");
    uint64_t array = value ? java_reference(heap, value) : object;
    AUTO_FREE char *type = array ? java_class_name(jvm, java_class_of(heap, array)) : NULL;
    uint64_t coder = java_field(heap, object, "java/lang/String", "coder");
    if (!type || strcmp(type, coder ? "[B" : "[C") != 0)
        return NULL;
    size_t width = !coder || vm_number(jvm->space, coder, 1) ? 2 : 1;

    /* The length follows the header. Up to Java 22, the elements start at a whole word. */
    uint64_t length_at = MARK_SIZE + (jvm->layout.has_compact_headers  ? 0
                                      : jvm->layout.compresses_classes ? 4
                                                                       : 8);
    uint64_t start = jvm->layout.version < 23 ? roundup(length_at + 4, 8) : length_at + 4;
    uint64_t size = vm_number(jvm->space, array + length_at, 4) * (coder ? 1 : 2);
    size = MIN(size, longest * width);
    AUTO_FREE uint8_t *units = jvm_copy(jvm, array + start, size);
    return units ? to_utf8((struct cursor){units, size}, width) : NULL;
}
