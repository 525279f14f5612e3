/* The container format of a recording: a header, then compressed chunks with checksums. */
#pragma once

#include "hstack/base/bytes.h"
#include "hstack/base/error.h"

#include <stdbool.h>

/* The first bytes of every recording. */
#define RECORDING_MAGIC "\x89HSTACK\n"

enum { RECORDING_VERSION = 1, LARGEST_CHUNK = 32 << 20 };

/* Set `fd`, which stays the caller's, and the rest to zero. */
struct chunk_stream {
    int fd;
    uint64_t offset; /* in the file, after the last whole chunk */
    /* Of the last header. Each continues the one before, so a missing chunk is noticed. */
    uint32_t checksum;
    struct bytes stored;
    struct libdeflate_compressor *compressor;
    struct libdeflate_decompressor *decompressor;
};

struct error *chunk_stream_write_header(struct chunk_stream *stream);

/* Pads the chunk if the file would otherwise be smaller than `least_file_size`. */
struct error *chunk_stream_write(struct chunk_stream *stream, const struct bytes *content,
                                 uint64_t least_file_size);

/* The magic bytes have been read. A file that ends too soon gives ENODATA. */
struct error *chunk_stream_read_header(struct chunk_stream *stream);
struct error *chunk_stream_read(struct chunk_stream *stream, struct bytes *content);
bool chunk_stream_has_more(struct chunk_stream *stream);

void chunk_stream_free(struct chunk_stream *stream);
