/* Gives zlib, libzstd, liblzma and liblz4 one interface. */
#include "hstack/base/decoder.h"

#include "hstack/base/library.h"
#include "hstack/base/memory.h"

#include <lz4frame.h>
#include <lzma.h>
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

/* The history that a frame may ask for: 2 GiB, as with zstd --long=31. */
enum { LARGEST_WINDOW_LOG = 31, GZIP_WINDOW_BITS = 16 + MAX_WBITS };

struct decoder {
    enum compression compression;
    z_stream gzip;
    ZSTD_DStream *zstd;
    lzma_stream xz;
    LZ4F_dctx *lz4;
};

static struct {
    LIBRARY_FUNCTION(ZSTD_createDStream);
    LIBRARY_FUNCTION(ZSTD_DCtx_setParameter);
    LIBRARY_FUNCTION(ZSTD_freeDStream);
    LIBRARY_FUNCTION(ZSTD_decompressStream);
    LIBRARY_FUNCTION(ZSTD_isError);
} zstd;

static struct {
    LIBRARY_FUNCTION(LZ4F_createDecompressionContext);
    LIBRARY_FUNCTION(LZ4F_freeDecompressionContext);
    LIBRARY_FUNCTION(LZ4F_decompress);
    LIBRARY_FUNCTION(LZ4F_isError);
} lz4;

enum compression compression_of(const void *head, size_t size)
{
    static const struct {
        const char *magic;
        enum compression compression;
    } known[] = {
        {"\x1f\x8b", COMPRESSION_GZIP},         {"\x28\xb5\x2f\xfd", COMPRESSION_ZSTD},
        {"\x50\x2a\x4d\x18", COMPRESSION_ZSTD}, /* the skippable frame that pzstd begins with */
        {"\3757zXZ", COMPRESSION_XZ},           {"\x04\x22\x4d\x18", COMPRESSION_LZ4},
    };
    for (size_t i = 0; i < ARRAY_SIZE(known); i++)
        if (size >= strlen(known[i].magic) && memcmp(head, known[i].magic, strlen(known[i].magic)) == 0)
            return known[i].compression;
    return COMPRESSION_NONE;
}

static struct error *load_library(enum compression compression)
{
    const struct library_symbol zstd_symbols[] = {
        LIBRARY_SYMBOL(zstd, ZSTD_createDStream), LIBRARY_SYMBOL(zstd, ZSTD_DCtx_setParameter),
        LIBRARY_SYMBOL(zstd, ZSTD_freeDStream),   LIBRARY_SYMBOL(zstd, ZSTD_decompressStream),
        LIBRARY_SYMBOL(zstd, ZSTD_isError),
    };
    const struct library_symbol lz4_symbols[] = {
        LIBRARY_SYMBOL(lz4, LZ4F_createDecompressionContext),
        LIBRARY_SYMBOL(lz4, LZ4F_freeDecompressionContext),
        LIBRARY_SYMBOL(lz4, LZ4F_decompress),
        LIBRARY_SYMBOL(lz4, LZ4F_isError),
    };
    if (compression == COMPRESSION_ZSTD)
        return library_load("libzstd.so.1", "libzstd1", zstd_symbols, ARRAY_SIZE(zstd_symbols));
    if (compression == COMPRESSION_LZ4)
        return library_load("liblz4.so.1", "liblz4-1", lz4_symbols, ARRAY_SIZE(lz4_symbols));
    return NULL;
}

static bool start_xz(struct decoder *decoder)
{
    return lzma_stream_decoder(&decoder->xz, UINT64_C(1) << LARGEST_WINDOW_LOG, 0) == LZMA_OK;
}

static bool start(struct decoder *decoder)
{
    switch (decoder->compression) {
    case COMPRESSION_GZIP:
        return inflateInit2(&decoder->gzip, GZIP_WINDOW_BITS) == Z_OK;
    case COMPRESSION_ZSTD:
        decoder->zstd = zstd.ZSTD_createDStream();
        if (decoder->zstd)
            zstd.ZSTD_DCtx_setParameter(decoder->zstd, ZSTD_d_windowLogMax, LARGEST_WINDOW_LOG);
        return decoder->zstd;
    case COMPRESSION_XZ:
        return start_xz(decoder);
    default:
        return !lz4.LZ4F_isError(lz4.LZ4F_createDecompressionContext(&decoder->lz4, LZ4F_VERSION));
    }
}

struct error *decoder_new(enum compression compression, struct decoder **out)
{
    struct error *error = load_library(compression);
    if (error)
        return error;
    *out = NEW(struct decoder, compression);
    if (!start(*out))
        xmalloc_failed(sizeof **out);
    return NULL;
}

void decoder_free(struct decoder *decoder)
{
    if (!decoder)
        return;
    if (decoder->compression == COMPRESSION_GZIP)
        inflateEnd(&decoder->gzip);
    if (decoder->zstd)
        zstd.ZSTD_freeDStream(decoder->zstd);
    lzma_end(&decoder->xz);
    if (decoder->lz4)
        lz4.LZ4F_freeDecompressionContext(decoder->lz4);
    free(decoder);
}

static enum decoder_status run_gzip(z_stream *stream, struct cursor *input, void *output, size_t *size)
{
    stream->next_in = (Bytef *)input->at;
    stream->avail_in = (uInt)input->left;
    stream->next_out = output;
    stream->avail_out = (uInt)*size;
    int result = inflate(stream, Z_NO_FLUSH);
    cursor_bytes(input, input->left - stream->avail_in);
    *size -= stream->avail_out;
    if (result == Z_STREAM_END)
        return inflateReset(stream) == Z_OK ? DECODER_FRAME_ENDED : DECODER_FAILED;
    return result == Z_OK || result == Z_BUF_ERROR ? DECODER_IN_FRAME : DECODER_FAILED;
}

static enum decoder_status run_zstd(ZSTD_DStream *stream, struct cursor *input, void *output, size_t *size)
{
    ZSTD_inBuffer in = {.src = input->at, .size = input->left};
    ZSTD_outBuffer out = {.dst = output, .size = *size};
    size_t result = zstd.ZSTD_decompressStream(stream, &out, &in);
    cursor_bytes(input, in.pos);
    *size = out.pos;
    return zstd.ZSTD_isError(result) ? DECODER_FAILED : result ? DECODER_IN_FRAME : DECODER_FRAME_ENDED;
}

static enum decoder_status run_xz(struct decoder *decoder, struct cursor *input, void *output, size_t *size)
{
    lzma_stream *stream = &decoder->xz;
    stream->next_in = input->at;
    stream->avail_in = input->left;
    stream->next_out = output;
    stream->avail_out = *size;
    lzma_ret result = lzma_code(stream, LZMA_RUN);
    cursor_bytes(input, input->left - stream->avail_in);
    *size -= stream->avail_out;
    if (result == LZMA_STREAM_END)
        return start_xz(decoder) ? DECODER_FRAME_ENDED : DECODER_FAILED;
    return result == LZMA_OK || result == LZMA_BUF_ERROR ? DECODER_IN_FRAME : DECODER_FAILED;
}

static enum decoder_status run_lz4(LZ4F_dctx *stream, struct cursor *input, void *output, size_t *size)
{
    size_t taken = input->left;
    size_t result = lz4.LZ4F_decompress(stream, output, size, input->at, &taken, NULL);
    cursor_bytes(input, taken);
    return lz4.LZ4F_isError(result) ? DECODER_FAILED : result ? DECODER_IN_FRAME : DECODER_FRAME_ENDED;
}

enum decoder_status decoder_run(struct decoder *decoder, struct cursor *input, void *output, size_t *size)
{
    switch (decoder->compression) {
    case COMPRESSION_GZIP:
        return run_gzip(&decoder->gzip, input, output, size);
    case COMPRESSION_ZSTD:
        return run_zstd(decoder->zstd, input, output, size);
    case COMPRESSION_XZ:
        return run_xz(decoder, input, output, size);
    default:
        return run_lz4(decoder->lz4, input, output, size);
    }
}
