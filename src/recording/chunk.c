/* Writes and reads the file header and the compressed chunks. */
#include "hstack/recording/chunk.h"

#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <unistd.h>

enum { MAGIC_SIZE = sizeof RECORDING_MAGIC - 1, FASTEST_LEVEL = 1 };

/* Both headers are little-endian, and end with the checksum of the bytes before it. */
struct file_header {
    char magic[MAGIC_SIZE];
    uint32_t version, checksum;
};

struct chunk_header {
    uint32_t stored_size, content_size, stored_checksum, checksum;
};

#define NEXT_CHECKSUM(stream, header) \
    htole32((stream)->checksum = \
                libdeflate_crc32((stream)->checksum, &(header), sizeof(header) - sizeof(uint32_t)))

static struct error *write_all(struct chunk_stream *stream, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(stream->fd, (const char *)data + done, size - done));
        if (written < 0)
            return error_from_errno("cannot write the recording");
        done += (size_t)written;
    }
    stream->offset += size;
    return NULL;
}

struct error *chunk_stream_write_header(struct chunk_stream *stream)
{
    struct file_header header = {.version = htole32(RECORDING_VERSION)};
    memcpy(header.magic, RECORDING_MAGIC, MAGIC_SIZE);
    header.checksum = NEXT_CHECKSUM(stream, header);
    return write_all(stream, &header, sizeof header);
}

struct error *chunk_stream_write(struct chunk_stream *stream, const struct bytes *content,
                                 uint64_t least_file_size)
{
    if (!stream->compressor && !(stream->compressor = libdeflate_alloc_compressor(FASTEST_LEVEL)))
        xmalloc_failed(content->count);
    struct chunk_header header;
    size_t least_size = least_file_size - MIN(least_file_size, stream->offset + sizeof header);
    size_t room = MAX(libdeflate_deflate_compress_bound(stream->compressor, content->count), least_size);
    uint8_t *chunk = bytes_reserve(&stream->stored, sizeof header + room), *stored = chunk + sizeof header;

    size_t packed =
        libdeflate_deflate_compress(stream->compressor, content->items, content->count, stored, room);
    size_t size = MAX(packed, least_size);
    if (MAX(size, content->count) > LARGEST_CHUNK)
        return error_new(EFBIG, "cannot write the recording: one stack is too large for the format");
    memset(stored + packed, 0, size - packed);

    header = (struct chunk_header){htole32(size), htole32(content->count),
                                   htole32(libdeflate_crc32(0, stored, size))};
    header.checksum = NEXT_CHECKSUM(stream, header);
    memcpy(chunk, &header, sizeof header);
    return write_all(stream, chunk, sizeof header + size);
}

static struct error *read_all(struct chunk_stream *stream, void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(stream->fd, (char *)data + done, size - done));
        if (got < 0)
            return error_from_errno("cannot be read after byte %" PRIu64, stream->offset);
        if (got == 0)
            return error_new(ENODATA, "is cut short: its writer was killed, ran out of disk or is still at "
                                      "work, or this copy is incomplete");
        done += (size_t)got;
    }
    return NULL;
}

struct error *chunk_stream_read_header(struct chunk_stream *stream)
{
    struct file_header header;
    memcpy(header.magic, RECORDING_MAGIC, MAGIC_SIZE);
    struct error *error = read_all(stream, (char *)&header + MAGIC_SIZE, sizeof header - MAGIC_SIZE);
    if (error)
        return error;
    if (header.checksum != NEXT_CHECKSUM(stream, header) || header.version == 0)
        return error_new(EBADMSG, "is corrupt: its header has a wrong checksum");
    if (le32toh(header.version) > RECORDING_VERSION)
        return error_new(ENOTSUP,
                         "is a recording of version %" PRIu32 ", and this hstack reads versions up to %d. "
                         "Open it with a newer hstack",
                         le32toh(header.version), RECORDING_VERSION);
    stream->offset = sizeof header;
    return NULL;
}

static struct error *corrupt(const struct chunk_stream *stream, const char *fault)
{
    return error_new(EBADMSG, "is corrupt: the chunk at byte %" PRIu64 " %s", stream->offset, fault);
}

struct error *chunk_stream_read(struct chunk_stream *stream, struct bytes *content)
{
    struct chunk_header header;
    struct error *error = read_all(stream, &header, sizeof header);
    if (error)
        return error;
    if (header.checksum != NEXT_CHECKSUM(stream, header))
        return corrupt(stream, "has a wrong checksum");
    size_t stored_size = le32toh(header.stored_size), content_size = le32toh(header.content_size);
    if (MAX(stored_size, content_size) > LARGEST_CHUNK)
        return corrupt(stream, "claims more than the 32 MiB that one may hold");

    uint8_t *stored = bytes_reserve(&stream->stored, stored_size);
    error = read_all(stream, stored, stored_size);
    if (error)
        return error;
    if (libdeflate_crc32(0, stored, stored_size) != le32toh(header.stored_checksum))
        return corrupt(stream, "has a wrong checksum");

    if (!stream->decompressor && !(stream->decompressor = libdeflate_alloc_decompressor()))
        xmalloc_failed(content_size);
    content->count = 0;
    if (libdeflate_deflate_decompress(stream->decompressor, stored, stored_size,
                                      bytes_reserve(content, content_size), content_size, NULL))
        return corrupt(stream, "cannot be unpacked");
    content->count = content_size;
    stream->offset += sizeof header + stored_size;
    return NULL;
}

bool chunk_stream_has_more(struct chunk_stream *stream)
{
    return TEMP_FAILURE_RETRY(read(stream->fd, &(char){0}, 1)) > 0;
}

void chunk_stream_free(struct chunk_stream *stream)
{
    bytes_free(&stream->stored);
    libdeflate_free_compressor(stream->compressor);
    libdeflate_free_decompressor(stream->decompressor);
}
