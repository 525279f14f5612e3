#include "perf_stream.h"

#include "../cursor.h"
#include "hstack/base/library.h"
#include "hstack/base/memory.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

/* A record's size has 16 bits, so a window always has room for the rest of one. */
enum { WINDOW_SIZE = 256 << 10, KEPT_MAPPED = 4 << 20 };

struct window {
    size_t start, end;
    uint8_t *bytes;
};

struct perf_stream {
    int fd;
    uint64_t offset, unread; /* the first is where the next record starts */
    uint64_t payload;        /* bytes that follow the last record without being part of it */
    struct window file, unpacked;
    size_t mapped, released; /* where the first window is the whole file */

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

/* Most of a file is copies of stacks, and most of each is never looked at: mapping it beats reading it. */
static bool map_file(struct perf_stream *stream)
{
    struct stat status;
    if (fstat(stream->fd, &status) || !S_ISREG(status.st_mode) || (uint64_t)status.st_size <= stream->offset)
        return false;
    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, stream->fd, 0);
    if (bytes == MAP_FAILED)
        return false;
    stream->mapped = (size_t)status.st_size;
    madvise(bytes, stream->mapped, MADV_SEQUENTIAL);
    size_t size = MIN(stream->unread, stream->mapped - stream->offset);
    stream->file = (struct window){stream->offset, stream->offset + size, bytes};
    if (stream->unread != UINT64_MAX)
        stream->unread -= size;
    return true;
}

/* A record that is still held comes back by itself when it is read. */
static void release_pages(struct perf_stream *stream)
{
    if (!stream->mapped || stream->file.start < stream->released + 2 * KEPT_MAPPED)
        return;
    stream->released += KEPT_MAPPED;
    madvise(stream->file.bytes, stream->released, MADV_DONTNEED);
}

struct perf_stream *perf_stream_new(int fd, uint64_t offset, uint64_t size)
{
    struct perf_stream *stream = xcalloc(1, sizeof *stream);
    stream->fd = fd;
    stream->offset = offset;
    stream->unread = size;
    stream->unpacked.bytes = xmalloc(WINDOW_SIZE);
    if (!map_file(stream))
        stream->file.bytes = xmalloc(WINDOW_SIZE);
    return stream;
}

void perf_stream_free(struct perf_stream *stream)
{
    if (!stream)
        return;
    if (stream->decoder)
        zstd.ZSTD_freeDStream(stream->decoder);
    if (stream->mapped)
        munmap(stream->file.bytes, stream->mapped);
    else
        free(stream->file.bytes);
    free(stream->unpacked.bytes);
    free(stream);
}

bool perf_stream_keeps(const struct perf_stream *stream, const struct perf_event_header *record)
{
    return (uintptr_t)record - (uintptr_t)stream->file.bytes < stream->mapped;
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
    ssize_t got = 0;
    if (!stream->mapped) {
        window_compact(file);
        got = TEMP_FAILURE_RETRY(
            read(stream->fd, file->bytes + file->end, MIN(WINDOW_SIZE - file->end, stream->unread)));
    }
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
    release_pages(stream);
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
