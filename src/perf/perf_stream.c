#include "perf_stream.h"

#include "hstack/base/cursor.h"
#include "hstack/base/library.h"
#include "hstack/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>
#include <zstd.h>

struct window {
    size_t start, end;
    struct perf_block *block;
};

struct perf_stream {
    int fd;
    uint64_t offset, unread; /* the first is where the next record starts */
    uint64_t payload;        /* bytes that follow the last record without being part of it */
    struct window file, unpacked;
    struct perf_pool pool;
    struct perf_block *aligned; /* a copy of a record that did not start at a whole word */
    struct perf_block *latest;  /* where the last record lies */

    ZSTD_DStream *decoder;
    ZSTD_inBuffer packed;
    struct perf_block *packed_block;
    bool decoder_has_more;
};

static struct {
    LIBRARY_FUNCTION(ZSTD_createDStream);
    LIBRARY_FUNCTION(ZSTD_freeDStream);
    LIBRARY_FUNCTION(ZSTD_decompressStream);
    LIBRARY_FUNCTION(ZSTD_isError);
} zstd;

struct perf_stream *perf_stream_new(int fd, uint64_t offset, uint64_t size)
{
    struct perf_stream *stream = xcalloc(1, sizeof *stream);
    stream->fd = fd;
    stream->offset = offset;
    stream->unread = size;
    stream->file.block = perf_block_new(&stream->pool, PERF_BLOCK_SIZE);
    stream->unpacked.block = perf_block_new(&stream->pool, PERF_BLOCK_SIZE);
    posix_fadvise(fd, 0, 0, POSIX_FADV_SEQUENTIAL);
    return stream;
}

void perf_stream_free(struct perf_stream *stream)
{
    if (!stream)
        return;
    if (stream->decoder)
        zstd.ZSTD_freeDStream(stream->decoder);
    perf_block_release(stream->file.block);
    perf_block_release(stream->unpacked.block);
    perf_block_release(stream->aligned);
    perf_block_release(stream->packed_block);
    perf_pool_free(&stream->pool);
    free(stream);
}

struct perf_block *perf_stream_hold(struct perf_stream *stream)
{
    stream->latest->holders++;
    return stream->latest;
}

static size_t window_used(const struct window *window)
{
    return window->end - window->start;
}

/* Leaves room for the rest of a record, and moves none that has been handed out. */
static void window_make_room(struct perf_stream *stream, struct window *window)
{
    if (window->start + UINT16_MAX < PERF_BLOCK_SIZE)
        return;
    struct window old = *window;
    *window = (struct window){0, window_used(&old), perf_block_new(&stream->pool, PERF_BLOCK_SIZE)};
    memcpy(window->block->bytes, old.block->bytes + old.start, window->end);
    perf_block_release(old.block);
}

static struct error *damaged(const struct perf_stream *stream)
{
    return error_new(EBADMSG, "it is damaged at byte %" PRIu64 "; the rest could not be read",
                     stream->offset);
}

/* Leaves `record` alone unless the window holds a whole one. */
static struct error *take_record(struct perf_stream *stream, struct window *window,
                                 const struct perf_event_header **record)
{
    struct perf_event_header header;
    const void *bytes = window->block->bytes + window->start;
    if (window_used(window) < sizeof header)
        return NULL;
    memcpy(&header, bytes, sizeof header);
    if (header.size < sizeof header)
        return damaged(stream);
    if (header.size > window_used(window))
        return NULL;
    stream->latest = window->block;
    if (window->start % sizeof(uint64_t)) {
        perf_block_release(stream->aligned);
        stream->latest = stream->aligned = perf_block_new(&stream->pool, header.size);
        bytes = memcpy(stream->aligned->bytes, bytes, header.size);
    }
    *record = bytes;
    window->start += header.size;
    return NULL;
}

static struct error *read_more(struct perf_stream *stream, bool *ended)
{
    struct window *file = &stream->file;
    window_make_room(stream, file);
    ssize_t got = TEMP_FAILURE_RETRY(
        read(stream->fd, file->block->bytes + file->end, MIN(PERF_BLOCK_SIZE - file->end, stream->unread)));
    if (got < 0)
        return error_from_errno("cannot read on from byte %" PRIu64, stream->offset);
    file->end += (size_t)got;
    if (stream->unread != UINT64_MAX)
        stream->unread -= (size_t)got;

    *ended = got == 0;
    bool expects_more = window_used(file) || stream->payload || window_used(&stream->unpacked) ||
                        (stream->unread && stream->unread != UINT64_MAX);
    if (*ended && expects_more)
        return error_new(ENODATA, "it is cut short at byte %" PRIu64, stream->offset + window_used(file));
    return NULL;
}

static struct error *next_in_file(struct perf_stream *stream, const struct perf_event_header **record)
{
    for (bool ended = false; !ended;) {
        size_t skipped = MIN(stream->payload, window_used(&stream->file));
        stream->file.start += skipped;
        stream->offset += skipped;
        stream->payload -= skipped;
        struct error *error = take_record(stream, &stream->file, record);
        if (!error && !*record)
            error = read_more(stream, &ended);
        if (error || *record)
            return error;
    }
    return NULL;
}

static struct error *start_unpacking(struct perf_stream *stream, uint32_t type, struct cursor body)
{
    if (!stream->decoder) {
        const struct library_symbol symbols[] = {
            LIBRARY_SYMBOL(zstd, ZSTD_createDStream),
            LIBRARY_SYMBOL(zstd, ZSTD_freeDStream),
            LIBRARY_SYMBOL(zstd, ZSTD_decompressStream),
            LIBRARY_SYMBOL(zstd, ZSTD_isError),
        };
        struct error *error = library_load("libzstd.so.1", "libzstd1", symbols, ARRAY_SIZE(symbols));
        if (error)
            return error_wrap(error, "it is compressed");
        stream->decoder = zstd.ZSTD_createDStream();
        if (!stream->decoder)
            xmalloc_failed(PERF_BLOCK_SIZE);
    }
    uint64_t size = type == RECORD_COMPRESSED ? body.left : cursor_number(&body, 8);
    if (size > body.left)
        return damaged(stream);
    perf_block_release(stream->packed_block);
    stream->packed_block = perf_stream_hold(stream);
    stream->packed = (ZSTD_inBuffer){.src = body.at, .size = size};
    return NULL;
}

/* All compressed records are one stream, so a record within may span two of them. */
static struct error *next_unpacked(struct perf_stream *stream, const struct perf_event_header **record)
{
    struct window *window = &stream->unpacked;
    for (;;) {
        struct error *error = take_record(stream, window, record);
        if (error || *record || (stream->packed.pos == stream->packed.size && !stream->decoder_has_more))
            return error;
        window_make_room(stream, window);
        ZSTD_outBuffer out = {.dst = window->block->bytes, .size = PERF_BLOCK_SIZE, .pos = window->end};
        if (zstd.ZSTD_isError(zstd.ZSTD_decompressStream(stream->decoder, &out, &stream->packed)))
            return damaged(stream);
        window->end = out.pos;
        stream->decoder_has_more = out.pos == out.size;
    }
}

struct error *perf_stream_next(struct perf_stream *stream, const struct perf_event_header **record)
{
    for (;;) {
        *record = NULL;
        struct error *error = next_unpacked(stream, record);
        if (error || *record)
            return error;
        error = next_in_file(stream, record);
        if (!*record)
            return error;

        uint32_t type = (*record)->type;
        struct cursor body = record_body(*record);
        stream->offset += (*record)->size;
        if (type == RECORD_TRACING_DATA || type == RECORD_HARDWARE_TRACE)
            stream->payload = cursor_number(&body, type == RECORD_TRACING_DATA ? 4 : 8);
        if (type != RECORD_COMPRESSED && type != RECORD_COMPRESSED_ALIGNED)
            return NULL;
        *record = NULL;
        error = start_unpacking(stream, type, body);
        if (error)
            return error;
    }
}
