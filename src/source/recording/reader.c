/* What the readers of all record kinds use: texts, fields, and the limit on memory. */
#include "reader.h"

#include <errno.h>

bool reader_can_afford(struct recording_reader *reader, struct cursor *in)
{
    if (!in->failed && footprint_least_file_size(&reader->footprint) > reader->file_size)
        reader->error =
            error_new(EFBIG, "is corrupt: it unpacks to far more than a recording of its size can hold");
    return cursor_require(in, !reader->error);
}

bool reader_can_add(struct recording_reader *reader, struct cursor *in, uint64_t parts)
{
    reader->footprint.objects++;
    reader->footprint.parts += parts;
    return reader_can_afford(reader, in);
}

const char *reader_text(struct recording_reader *reader, struct cursor *in)
{
    const char **text = CURSOR_OPTIONAL_ITEM(in, &reader->texts);
    return text ? *text : NULL;
}

bool reader_fields(struct recording_reader *reader, struct cursor *in, const struct record_layout *layout,
                   void *object)
{
    for (size_t i = 0; i < layout->count && in->left; i++) {
        const struct record_field *field = &layout->fields[i];
        uint64_t value = field->type == FIELD_TEXT ? (uintptr_t)reader_text(reader, in) : cursor_varint(in);
        cursor_require(in, field_set(field, object, value));
    }
    return !in->failed;
}
