/* Reads records from a file or a pipe, and decompresses them with zstd. */
#include "perf_stream.h"

#include "hstack/base/decoder.h"
#include "hstack/base/memory.h"
#include "hstack/perf/perf_record.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

struct stream_buffer {
    size_t start, end;
    struct perf_block *block;
};

struct perf_stream {
    int fd;
    uint64_t offset, unread; /* of the next record; bytes left to read */
    uint64_t payload;        /* bytes that follow the last record without being part of it */
    struct stream_buffer file, unpacked;
    struct perf_pool pool;
    struct perf_block *aligned; /* a copy of a record that was not aligned */
    struct perf_block *latest;  /* where the last record lies */

    struct decoder *decoder;
    struct cursor packed;
    struct perf_block *packed_block;
    bool decoder_has_more;
};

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
    decoder_free(stream->decoder);
    perf_block_release(stream->file.block);
    perf_block_release(stream->unpacked.block);
    perf_block_release(stream->aligned);
    perf_block_release(stream->packed_block);
    perf_pool_free(&stream->pool);
    free(stream);
}

struct perf_block *perf_stream_retain(struct perf_stream *stream)
{
    stream->latest->references++;
    return stream->latest;
}

static size_t buffer_used(const struct stream_buffer *buffer)
{
    return buffer->end - buffer->start;
}

/* Makes room for the rest of a record. Records that have been handed out do not move. */
static void buffer_make_room(struct perf_stream *stream, struct stream_buffer *buffer)
{
    if (buffer->start + UINT16_MAX < PERF_BLOCK_SIZE)
        return;
    struct stream_buffer old = *buffer;
    *buffer = (struct stream_buffer){0, buffer_used(&old), perf_block_new(&stream->pool, PERF_BLOCK_SIZE)};
    memcpy(buffer->block->bytes, old.block->bytes + old.start, buffer->end);
    perf_block_release(old.block);
}

static struct error *damaged(const struct perf_stream *stream)
{
    return error_new(EBADMSG, "it is damaged at byte %" PRIu64 "; the rest could not be read",
                     stream->offset);
}

/* Sets `record` only if the buffer holds a whole one. */
static struct error *take_record(struct perf_stream *stream, struct stream_buffer *buffer,
                                 const struct perf_event_header **record)
{
    struct perf_event_header header;
    const void *bytes = buffer->block->bytes + buffer->start;
    if (buffer_used(buffer) < sizeof header)
        return NULL;
    memcpy(&header, bytes, sizeof header);
    if (header.size < sizeof header)
        return damaged(stream);
    if (header.size > buffer_used(buffer))
        return NULL;
    stream->latest = buffer->block;
    if (buffer->start % sizeof(uint64_t)) {
        perf_block_release(stream->aligned);
        stream->latest = stream->aligned = perf_block_new(&stream->pool, header.size);
        bytes = memcpy(stream->aligned->bytes, bytes, header.size);
    }
    *record = bytes;
    buffer->start += header.size;
    return NULL;
}

static struct error *read_more(struct perf_stream *stream, bool *ended)
{
    struct stream_buffer *file = &stream->file;
    buffer_make_room(stream, file);
    ssize_t got = TEMP_FAILURE_RETRY(
        read(stream->fd, file->block->bytes + file->end, MIN(PERF_BLOCK_SIZE - file->end, stream->unread)));
    if (got < 0)
        return error_from_errno("cannot read from byte %" PRIu64, stream->offset);
    file->end += (size_t)got;
    if (stream->unread != UINT64_MAX)
        stream->unread -= (size_t)got;

    *ended = got == 0;
    bool expects_more = buffer_used(file) || stream->payload || buffer_used(&stream->unpacked) ||
                        (stream->unread && stream->unread != UINT64_MAX);
    if (*ended && expects_more)
        return error_new(ENODATA, "it is cut short at byte %" PRIu64, stream->offset + buffer_used(file));
    return NULL;
}

static struct error *next_in_file(struct perf_stream *stream, const struct perf_event_header **record)
{
    for (bool ended = false; !ended;) {
        size_t skipped = MIN(stream->payload, buffer_used(&stream->file));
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
    struct error *error = stream->decoder ? NULL : decoder_new(COMPRESSION_ZSTD, &stream->decoder);
    if (error)
        return error_wrap(error, "it is compressed");
    uint64_t size = type == RECORD_COMPRESSED ? body.left : cursor_number(&body, 8);
    if (size > body.left)
        return damaged(stream);
    perf_block_release(stream->packed_block);
    stream->packed_block = perf_stream_retain(stream);
    stream->packed = (struct cursor){body.at, size};
    return NULL;
}

/* The COMPRESSED records form one zstd stream, so a decompressed record may span two of them. */
static struct error *next_unpacked(struct perf_stream *stream, const struct perf_event_header **record)
{
    struct stream_buffer *buffer = &stream->unpacked;
    for (;;) {
        struct error *error = take_record(stream, buffer, record);
        if (error || *record || (!stream->packed.left && !stream->decoder_has_more))
            return error;
        buffer_make_room(stream, buffer);
        size_t size = PERF_BLOCK_SIZE - buffer->end;
        if (decoder_run(stream->decoder, &stream->packed, buffer->block->bytes + buffer->end, &size) ==
            DECODER_FAILED)
            return damaged(stream);
        buffer->end += size;
        stream->decoder_has_more = buffer->end == PERF_BLOCK_SIZE;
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
