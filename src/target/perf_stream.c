#include "perf_stream.h"

#include "cursor.h"
#include "hstack/base/library.h"
#include "hstack/base/memory.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>
#include <zstd.h>

/* A record's size has 16 bits, so a window always has room for the rest of one. */
enum { WINDOW_SIZE = 256 << 10 };

struct window {
    size_t start, end;
    _Alignas(uint64_t) uint8_t bytes[WINDOW_SIZE];
};

struct perf_stream {
    int fd;
    uint64_t offset, unread; /* the first is where the next record starts */
    uint64_t payload;        /* bytes that follow the last record without being part of it */
    struct window file, unpacked;

    ZSTD_DStream *decoder;
    ZSTD_inBuffer packed;
    bool decoder_has_more;

    uint64_t aligned[(UINT16_MAX + 1) / sizeof(uint64_t)];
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
    return stream;
}

void perf_stream_free(struct perf_stream *stream)
{
    if (stream && stream->decoder)
        zstd.ZSTD_freeDStream(stream->decoder);
    free(stream);
}

static size_t window_used(const struct window *window)
{
    return window->end - window->start;
}

static void window_compact(struct window *window)
{
    memmove(window->bytes, window->bytes + window->start, window_used(window));
    window->end -= window->start;
    window->start = 0;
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
    const void *bytes = window->bytes + window->start;
    if (window_used(window) < sizeof header)
        return NULL;
    memcpy(&header, bytes, sizeof header);
    if (header.size < sizeof header)
        return damaged(stream);
    if (header.size > window_used(window))
        return NULL;
    *record = window->start % sizeof(uint64_t) ? memcpy(stream->aligned, bytes, header.size) : bytes;
    window->start += header.size;
    return NULL;
}

static struct error *read_more(struct perf_stream *stream, bool *ended)
{
    struct window *file = &stream->file;
    window_compact(file);
    size_t room = MIN(WINDOW_SIZE - file->end, stream->unread);
    ssize_t got = TEMP_FAILURE_RETRY(read(stream->fd, file->bytes + file->end, room));
    if (got < 0)
        return error_from_errno("cannot read on from byte %" PRIu64, stream->offset);
    file->end += (size_t)got;
    if (stream->unread != UINT64_MAX)
        stream->unread -= (size_t)got;

    *ended = got == 0;
    bool expects_more = file->end || stream->payload || window_used(&stream->unpacked) ||
                        (stream->unread && stream->unread != UINT64_MAX);
    if (*ended && expects_more)
        return error_new(ENODATA, "it is cut short at byte %" PRIu64, stream->offset + file->end);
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
            xmalloc_failed(WINDOW_SIZE);
    }
    uint64_t size = type == RECORD_COMPRESSED ? body.left : cursor_number(&body, 8);
    if (size > body.left)
        return damaged(stream);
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
        window_compact(window);
        ZSTD_outBuffer out = {.dst = window->bytes, .size = WINDOW_SIZE, .pos = window->end};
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
        struct cursor body = {(const uint8_t *)(*record + 1), (*record)->size - sizeof **record};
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
