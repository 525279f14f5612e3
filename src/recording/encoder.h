/* Builds records, one at a time, and writes them in chunks. */
#pragma once

#include "hstack/base/table.h"
#include "hstack/recording/chunk.h"
#include "hstack/recording/format.h"

struct written_text {
    const char *key;
};

/* Set `stream.fd`, and the rest to zero. */
struct encoder {
    struct chunk_stream stream;
    struct bytes record, chunk;
    TABLE(struct written_text) texts;
    struct footprint footprint;
    struct error *error; /* the first one; nothing is written after it */
};

void encoder_number(struct encoder *encoder, uint64_t number);

/* The text must be interned, static or NULL. */
void encoder_text(struct encoder *encoder, const char *text);

void encoder_fields(struct encoder *encoder, const struct record_layout *layout, const void *object);

/* The same as a block, so that other fields can follow even if the layout grows. */
void encoder_fields_block(struct encoder *encoder, const struct record_layout *layout, const void *object);

/* Makes a record of all that was encoded since the last one. */
void encoder_end_record(struct encoder *encoder, enum record_kind kind);

/* The same, for a record that adds one of the footprint's `objects`. */
void encoder_end_definition(struct encoder *encoder, enum record_kind kind);

void encoder_flush(struct encoder *encoder);
void encoder_free(struct encoder *encoder);
