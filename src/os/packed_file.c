/* Unpacks a compressed file into a temporary one, within limits on its size. */
#include "hstack/os/packed_file.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/file.h"
#include "hstack/base/memory.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/statvfs.h>

enum { INPUT_SIZE = 128 << 10, BLOCK_SIZE = 1 << 20, HOLE_SIZE = 4096 };

/* Room for what follows the data: gcore's section headers, and the features of a perf.data. */
#define LONGEST_TRAILER (UINT64_C(256) << 20)

struct packed_file {
    int fd;
    struct decoder *decoder;
    struct cursor input;
    bool has_ended;
    bool is_between_frames; /* a frame has ended, and no later one has given any bytes */
    bool has_bytes_after_frame;
    size_t filled;
    uint8_t read[INPUT_SIZE], block[BLOCK_SIZE];
};

const char *temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

static struct error *cannot_write(void)
{
    return error_from_errno("cannot copy it to %s (TMPDIR names another folder)", temporary_folder());
}

static struct error *fill_block(struct packed_file *file)
{
    for (file->filled = 0; file->filled < BLOCK_SIZE && !file->has_ended;) {
        size_t size = BLOCK_SIZE - file->filled, offered = file->input.left;
        enum decoder_status status =
            decoder_run(file->decoder, &file->input, file->block + file->filled, &size);
        if (status == DECODER_FAILED) {
            file->has_ended = file->has_bytes_after_frame = true;
            return file->is_between_frames && !size
                       ? NULL
                       : error_new(EBADMSG, "its compressed data is damaged. Get another copy.");
        }
        file->filled += size;
        if (size || offered || status == DECODER_FRAME_ENDED) {
            file->is_between_frames = status == DECODER_FRAME_ENDED || (file->is_between_frames && !size);
            file->has_bytes_after_frame = status != DECODER_FRAME_ENDED;
        }
        if (size || offered)
            continue;
        ssize_t got = TEMP_FAILURE_RETRY(read(file->fd, file->read, INPUT_SIZE));
        if (got < 0)
            return error_from_errno("cannot read it");
        file->input = (struct cursor){file->read, (size_t)got};
        file->has_ended = got == 0;
    }
    return NULL;
}

struct error *packed_file_open(int fd, const void *head, size_t size, struct packed_file **out)
{
    struct packed_file *file = *out = xcalloc(1, sizeof *file);
    file->fd = fd;
    file->input = (struct cursor){memcpy(file->read, head, size), size};
    return decoder_new(compression_of(head, size), &file->decoder) ?: fill_block(file);
}

void packed_file_close(struct packed_file **file)
{
    if (*file)
        decoder_free((*file)->decoder);
    free(TAKE(*file));
}

struct cursor packed_file_start(const struct packed_file *file)
{
    return (struct cursor){file->block, file->filled};
}

static bool is_hole(const struct packed_file *file, size_t at)
{
    static const uint8_t zeros[HOLE_SIZE];
    return memcmp(file->block + at, zeros, MIN(HOLE_SIZE, file->filled - at)) == 0;
}

/* Most of a large core is zeros, which take no room as holes. */
static struct error *write_block(const struct packed_file *file, int fd, uint64_t offset, uint64_t *room)
{
    for (size_t start = 0, end = 0; start < file->filled; start = end = end + HOLE_SIZE) {
        while (end < file->filled && !is_hole(file, end))
            end = MIN(end + HOLE_SIZE, file->filled);
        if (end - start > *room)
            return error_new(ENOSPC,
                             "unpacked, it would take more than half of the free space in %s. "
                             "TMPDIR names another folder.",
                             temporary_folder());
        *room -= end - start;
        for (ssize_t written; start < end; start += (size_t)written)
            if ((written = pwrite(fd, file->block + start, end - start, (off_t)(offset + start))) < 0)
                return cannot_write();
    }
    return NULL;
}

/* The programs on this machine need the rest. */
static uint64_t half_of_free_space(int fd)
{
    struct statvfs space;
    return fstatvfs(fd, &space) == 0 && space.f_blocks ? space.f_bavail / 2 * space.f_frsize : UINT64_MAX;
}

static struct error *write_all(struct packed_file *file, uint64_t declared_size, int fd)
{
    uint64_t size = 0, room = half_of_free_space(fd);
    while (file->filled && !(declared_size && size > declared_size + LONGEST_TRAILER)) {
        if (MAX(declared_size, size + file->filled) > LARGEST_UNPACKED)
            return error_new(EFBIG, "it unpacks to more than %" PRIu64 " GiB. Unpack it to a file first.",
                             LARGEST_UNPACKED >> 30);
        struct error *error = write_block(file, fd, size, &room);
        size += file->filled;
        if (error || (error = fill_block(file)))
            return error;
    }
    return ftruncate(fd, (off_t)size) ? cannot_write() : NULL;
}

struct error *packed_file_copy(struct packed_file *file, uint64_t declared_size, int *copy)
{
    *copy = -1;
    AUTO_CLOSE int fd = file_open_temporary(temporary_folder());
    struct error *error = fd < 0 ? cannot_write() : write_all(file, declared_size, fd);
    if (error)
        return error;
    *copy = take_fd(&fd);
    if (file->filled)
        return error_new(ENODATA, "it goes on beyond the end that its headers give; the rest was not read");
    if (!file->has_bytes_after_frame)
        return NULL;
    return error_new(ENODATA, file->is_between_frames ? "other data follows its compressed data"
                                                      : "its compressed data is cut short");
}
