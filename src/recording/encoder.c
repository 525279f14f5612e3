/* Encodes numbers, texts and fields into records, and records into chunks. */
#include "encoder.h"

enum { USUAL_CHUNK = 1 << 20 };

void encoder_flush(struct encoder *encoder)
{
    if (encoder->chunk.count && !encoder->error)
        encoder->error = chunk_stream_write(&encoder->stream, &encoder->chunk,
                                            footprint_least_file_size(&encoder->footprint));
    encoder->chunk.count = 0;
}

static void add_record(struct encoder *encoder, enum record_kind kind, const void *data, size_t size)
{
    bytes_append_varint(&encoder->chunk, kind);
    bytes_append_block(&encoder->chunk, data, size);
    if (encoder->chunk.count >= USUAL_CHUNK)
        encoder_flush(encoder);
}

/* A new text's own record goes before the one that is being built. */
static uint64_t text_number(struct encoder *encoder, const char *text)
{
    if (!text)
        return 0;
    size_t known = encoder->texts.count;
    const struct written_text *row = TABLE_ROW(&encoder->texts, text);
    if (encoder->texts.count > known) {
        size_t length = strnlen(text, LONGEST_TEXT);
        encoder->footprint.objects++;
        encoder->footprint.text_bytes += length;
        add_record(encoder, RECORD_TEXT, text, length);
    }
    return (uint64_t)(row - encoder->texts.items) + 1;
}

void encoder_number(struct encoder *encoder, uint64_t number)
{
    bytes_append_varint(&encoder->record, number);
}

void encoder_text(struct encoder *encoder, const char *text)
{
    encoder_number(encoder, text_number(encoder, text));
}

static void append_fields(struct encoder *encoder, struct bytes *bytes, const struct record_layout *layout,
                          const void *object)
{
    for (const struct record_field *field = layout->fields; field < layout->fields + layout->count; field++) {
        uint64_t value = field_get(field, object);
        bytes_append_varint(bytes,
                            field->type == FIELD_TEXT ? text_number(encoder, (const char *)value) : value);
    }
}

void encoder_fields(struct encoder *encoder, const struct record_layout *layout, const void *object)
{
    append_fields(encoder, &encoder->record, layout, object);
}

void encoder_fields_block(struct encoder *encoder, const struct record_layout *layout, const void *object)
{
    struct bytes block = {0};
    bytes_reserve(&block, layout->count * LONGEST_VARINT);
    append_fields(encoder, &block, layout, object);
    bytes_append_block(&encoder->record, block.items, block.count);
    bytes_free(&block);
}

void encoder_end_record(struct encoder *encoder, enum record_kind kind)
{
    add_record(encoder, kind, encoder->record.items, encoder->record.count);
    encoder->record.count = 0;
}

void encoder_end_definition(struct encoder *encoder, enum record_kind kind)
{
    encoder->footprint.objects++;
    encoder_end_record(encoder, kind);
}

void encoder_free(struct encoder *encoder)
{
    TABLE_FREE(&encoder->texts);
    bytes_free(&encoder->record);
    bytes_free(&encoder->chunk);
    chunk_stream_free(&encoder->stream);
    error_free(encoder->error);
}
