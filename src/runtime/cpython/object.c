/* Decodes str, bytes and dict objects, and the attributes of instances. */
#include "object.h"

#include "hstack/base/cleanup.h"

/* Of tp_flags. */
enum {
    HAS_INLINE_VALUES = 1 << 2,
    HAS_MANAGED_DICT = 1 << 4,
    IS_BYTES = 1 << 27,
    IS_STR = 1 << 28,
    IS_DICT = 1 << 29,
};

enum { LONGEST_STR = 4096, LONGEST_BYTES = 8 << 20, MOST_DICT_ENTRIES = 1 << 17, WORD = sizeof(uint64_t) };

/* Up to 3.10, struct _dictkeysobject is in no installed header. */
enum { OLD_KEYS_SIZE = 8, OLD_KEYS_COUNT = 32, OLD_KEYS_INDICES = 40 };

void object_reader_start(struct object_reader *reader, const struct python_build *build,
                         struct address_space *space)
{
    reader->build = build;
    page_cache_start(&reader->memory, (struct heap_source){.space = space});
}

static uint64_t type_field(struct object_reader *reader, uint64_t object, uint32_t offset)
{
    return object_word(reader, object_word(reader, object, reader->build->offsets.object_type), offset);
}

static bool has_flag(struct object_reader *reader, uint64_t object, uint64_t flag)
{
    return type_field(reader, object, reader->build->offsets.type_flags) & flag;
}

/* tp_name may lie in a part of the file that a core leaves out, and that only the address space can read. */
bool object_type_is_named(struct object_reader *reader, uint64_t type, const char *name)
{
    char found[32];
    size_t size = strlen(name) + 1;
    uint64_t address = object_word(reader, type, reader->build->offsets.type_name);
    return size <= sizeof found && address_space_read(reader->memory.source.space, address, found, size) &&
           memcmp(found, name, size) == 0;
}

static char *put_utf8(char *out, uint32_t point)
{
    /* A file name's bytes that are not UTF-8 are kept as these surrogates. */
    bool is_escaped_byte = point >= 0xdc80 && point <= 0xdcff;
    if (point < 0x80 || is_escaped_byte) {
        *out++ = (char)(point ? point : '?');
        return out;
    }
    unsigned tail = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    *out++ = (char)(0xff80 >> tail | (point >> 6 * tail & 0x3f >> tail));
    while (tail--)
        *out++ = (char)(0x80 | (point >> 6 * tail & 0x3f));
    return out;
}

char *object_text(struct object_reader *reader, uint64_t object)
{
    enum { KIND = 7, IS_COMPACT = 8, IS_ASCII = 16 };
    const struct python_layout *at = &reader->build->offsets;
    uint64_t state = page_cache_number(&reader->memory, object + at->str_state, 4) >> at->str_kind_shift;
    size_t width = state & KIND, length = object_word(reader, object, at->object_size);
    uint64_t data = object + (state & IS_ASCII ? at->str_ascii_data : at->str_compact_data);
    uint8_t units[LONGEST_STR * sizeof(uint32_t)];
    if (!has_flag(reader, object, IS_STR) || length > LONGEST_STR || !(state & IS_COMPACT) ||
        (width != 1 && width != 2 && width != 4) ||
        !page_cache_read(&reader->memory, data, units, length * width))
        return NULL;
    char *text = xmalloc(length * sizeof(uint32_t) + 1), *end = text;
    for (size_t i = 0; i < length; i++) {
        uint32_t point = 0;
        memcpy(&point, units + i * width, width);
        end = put_utf8(end, point);
    }
    *end = '\0';
    return text;
}

bool object_bytes(struct object_reader *reader, uint64_t object, struct bytes *bytes)
{
    const struct python_layout *at = &reader->build->offsets;
    uint64_t size = object_word(reader, object, at->object_size);
    if (!has_flag(reader, object, IS_BYTES) || size > LONGEST_BYTES)
        return false;
    AUTO_FREE uint8_t *content = xmalloc(size);
    if (!page_cache_read(&reader->memory, object + at->bytes_data, content, size))
        return false;
    bytes_append(bytes, content, size);
    return true;
}

/* The entries of a dict, or of the attributes that the instances of a class share. */
struct dict_entries {
    uint64_t first, count;
    bool has_hashes; /* an entry is a hash, a key and a value; else only the last two */
    uint64_t values; /* where they are kept apart from the keys; else 0 */
};

static struct dict_entries entries_of(struct object_reader *reader, uint64_t keys, uint64_t values)
{
    const struct python_layout *at = &reader->build->offsets;
    struct dict_entries entries = {.has_hashes = true, .values = values ? values + at->values_items : 0};
    if (reader->build->minor >= 11) {
        uint64_t log2_size = page_cache_number(&reader->memory, keys + at->keys_log2_index_bytes, 1);
        entries.first = keys + at->keys_indices + (UINT64_C(1) << log2_size % 64);
        entries.count = object_word(reader, keys, at->keys_count);
        entries.has_hashes = !page_cache_number(&reader->memory, keys + at->keys_kind, 1);
    } else {
        uint64_t size = object_word(reader, keys, OLD_KEYS_SIZE);
        entries.first = keys + OLD_KEYS_INDICES + size * (size <= UINT8_MAX ? 1 : size <= UINT16_MAX ? 2 : 4);
        entries.count = object_word(reader, keys, OLD_KEYS_COUNT);
    }
    if (entries.count > MOST_DICT_ENTRIES)
        entries.count = 0;
    return entries;
}

static struct dict_entries entries_of_dict(struct object_reader *reader, uint64_t dict)
{
    const struct python_layout *at = &reader->build->offsets;
    if (!has_flag(reader, dict, IS_DICT))
        return (struct dict_entries){0};
    return entries_of(reader, object_word(reader, dict, at->dict_keys),
                      object_word(reader, dict, at->dict_values));
}

static bool is_text(struct object_reader *reader, uint64_t object, const char *text)
{
    if (!object || object_word(reader, object, reader->build->offsets.object_size) != strlen(text))
        return false;
    AUTO_FREE char *found = object_text(reader, object);
    return found && strcmp(found, text) == 0;
}

/* Without a text, by the key's hash. */
static uint64_t find_value(struct object_reader *reader, struct dict_entries entries, const char *text,
                           uint64_t hash)
{
    reader->memory.has_failed = false;
    for (uint64_t i = 0; i < entries.count && !reader->memory.has_failed; i++) {
        uint64_t key = entries.first + (entries.has_hashes ? 3 * i + 1 : 2 * i) * WORD;
        bool is_wanted = text ? is_text(reader, object_word(reader, key, 0), text)
                              : entries.has_hashes && object_word(reader, key - WORD, 0) == hash;
        uint64_t value = !is_wanted       ? 0
                         : entries.values ? object_word(reader, entries.values, i * WORD)
                                          : object_word(reader, key, WORD);
        if (value)
            return value;
    }
    return 0;
}

uint64_t object_item(struct object_reader *reader, uint64_t dict, const char *key)
{
    return find_value(reader, entries_of_dict(reader, dict), key, 0);
}

uint64_t object_item_by_number(struct object_reader *reader, uint64_t dict, uint64_t key)
{
    return find_value(reader, entries_of_dict(reader, dict), NULL, key);
}

/* From 3.11 an instance has no dict until one is asked for, and each version keeps its values elsewhere. */
static struct dict_entries managed_entries(struct object_reader *reader, uint64_t object)
{
    const struct python_layout *at = &reader->build->offsets;
    uint64_t slot = object - at->object_managed_dict, dict = object_word(reader, slot, 0), values = 0;
    if (reader->build->minor == 11 && !dict)
        values = object_word(reader, slot - WORD, 0);
    else if (reader->build->minor == 12 && dict & 1)
        values = dict + 1;
    else if (!dict && has_flag(reader, object, HAS_INLINE_VALUES))
        values = object + type_field(reader, object, at->type_basic_size);
    return values ? entries_of(reader, type_field(reader, object, at->type_cached_keys), values)
                  : entries_of_dict(reader, dict);
}

uint64_t object_attribute(struct object_reader *reader, uint64_t object, const char *name)
{
    if (reader->build->minor >= 11 && has_flag(reader, object, HAS_MANAGED_DICT))
        return find_value(reader, managed_entries(reader, object), name, 0);
    int64_t offset = (int64_t)type_field(reader, object, reader->build->offsets.type_dict_offset);
    return offset > 0 ? object_item(reader, object_word(reader, object, (uint64_t)offset), name) : 0;
}
