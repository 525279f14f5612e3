/* Decompresses a stream of gzip, zstd, xz or lz4, piece by piece. */
#pragma once

#include "hstack/base/cursor.h"
#include "hstack/base/error.h"

enum compression { COMPRESSION_NONE, COMPRESSION_GZIP, COMPRESSION_ZSTD, COMPRESSION_XZ, COMPRESSION_LZ4 };

/* By the first bytes of a file. */
enum compression compression_of(const void *head, size_t size);

struct decoder;

/* Fails if the library is missing. */
struct error *decoder_new(enum compression compression, struct decoder **out);
void decoder_free(struct decoder *decoder);

enum decoder_status {
    DECODER_IN_FRAME,
    DECODER_FRAME_ENDED, /* its checksum was right, and another frame may follow */
    DECODER_FAILED,
};

/* Takes bytes from `input`, and fills up to `*size` bytes of `output`; sets `*size` to how many. If it filled
 * them all, there may be more even without more input. Both sizes must be below 4 GiB. */
enum decoder_status decoder_run(struct decoder *decoder, struct cursor *input, void *output, size_t *size);
