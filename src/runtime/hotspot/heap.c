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
    const struct jvm *jvm = heap->jvm;
    uint8_t collector[LARGEST_VM_TYPE];
    heap->collector = heap->collector ?: JVM_READ(jvm, 0, java_heap);
    heap->latest.object = 0;
    size_t size = jvm->space->operations->read(jvm->space, heap->collector, collector, sizeof collector);
    if (!size || vm_field_in(collector, size, jvm->layout.heap_is_collecting))
        return 0;
    uint64_t epoch = vm_field_in(collector, size, jvm->layout.heap_collections) + 1;
    /* A collection may have unloaded a class. */
    if (epoch != heap->fields_epoch) {
        TABLE_FREE(&heap->fields);
        heap->text_class = 0;
    }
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

uint64_t java_number(const struct java_heap *heap, uint64_t field, size_t size)
{
    uint64_t offset = field - heap->latest.object;
    if (heap->latest.object && offset < heap->latest.size && size <= heap->latest.size - offset)
        return vm_field_in(heap->latest.bytes, heap->latest.size, (struct vm_field){offset, (uint8_t)size});
    return vm_number(heap->jvm->space, field, size);
}

uint64_t java_reference(const struct java_heap *heap, uint64_t field)
{
    const struct jvm *jvm = heap->jvm;
    if (!jvm->layout.compresses_oops)
        return without_color(jvm, java_number(heap, field, sizeof(uint64_t)));
    uint64_t narrow = java_number(heap, field, sizeof(uint32_t));
    return narrow ? jvm->layout.references.base + (narrow << jvm->layout.references.shift) : 0;
}

uint64_t java_class_of(struct java_heap *heap, uint64_t object)
{
    const struct jvm *jvm = heap->jvm;
    if (object != heap->latest.object)
        heap->latest.size =
            jvm->space->operations->read(jvm->space, object, heap->latest.bytes, sizeof heap->latest.bytes);
    heap->latest.object = object;
    if (!jvm->layout.compresses_classes)
        return java_number(heap, object + MARK_SIZE, sizeof(uint64_t));
    uint64_t narrow = jvm->layout.has_compact_headers
                          ? java_number(heap, object, MARK_SIZE) >> COMPACT_CLASS_SHIFT
                          : java_number(heap, object + MARK_SIZE, sizeof(uint32_t));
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

static bool is_text_array(struct java_heap *heap, uint64_t array, const char *wanted)
{
    uint64_t class = java_class_of(heap, array);
    AUTO_FREE char *name = class == heap->text_class ? NULL : java_class_name(heap->jvm, class);
    if (name && strcmp(name, wanted) == 0)
        heap->text_class = class;
    return class && class == heap->text_class;
}

char *java_text(struct java_heap *heap, uint64_t object, size_t longest)
{
    const struct jvm *jvm = heap->jvm;
    uint64_t value = java_field(heap, object, "java/lang/String", "value");
    uint64_t coder = java_field(heap, object, "java/lang/String", "coder");
    size_t width = !coder || java_number(heap, coder, 1) ? 2 : 1;
    uint64_t array = value ? java_reference(heap, value) : object;
    if (!array || !is_text_array(heap, array, coder ? "[B" : "[C"))
        return NULL;

    /* The length follows the header. Up to Java 22, the elements start at a whole word. */
    uint64_t length_at = MARK_SIZE + (jvm->layout.has_compact_headers  ? 0
                                      : jvm->layout.compresses_classes ? 4
                                                                       : 8);
    uint64_t start = jvm->layout.version < 23 ? roundup(length_at + 4, 8) : length_at + 4;
    uint64_t size = java_number(heap, array + length_at, 4) * (coder ? 1 : 2);
    size = MIN(size, longest * width);
    AUTO_FREE uint8_t *units = jvm_copy(jvm, array + start, size);
    return units ? to_utf8((struct cursor){units, size}, width) : NULL;
}
