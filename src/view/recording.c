/* A recording as an output format. src/recording writes the file. */
#include "hstack/base/cleanup.h"
#include "hstack/recording/chunk.h"
#include "hstack/recording/writer.h"
#include "hstack/view/format.h"

struct recording_stream {
    struct view_stream base;
    struct recording_writer *writer;
};

static struct error *close_stream(struct view_stream *base)
{
    AUTO_FREE struct recording_stream *stream = CONTAINER_OF(base, struct recording_stream, base);
    return recording_writer_close(stream->writer);
}

static struct error *open_stream(FILE *out, struct profile *profile, const struct view_options *options,
                                 struct view_stream **stream)
{
    (void)options; /* a recording keeps everything */
    struct recording_writer *writer;
    struct error *error = recording_writer_open(profile, fileno(out), &writer);
    if (!error)
        *stream = &NEW(struct recording_stream, {close_stream}, writer)->base;
    return error;
}

const struct format recording_format = {
    .name = "recording",
    .extensions = {".hstack"},
    .magic = RECORDING_MAGIC,
    .traits = FORMAT_HAS_TIME_AXIS | FORMAT_NEEDS_COUNTERS | FORMAT_IS_BINARY | FORMAT_WRITTEN_IN_PLACE |
              FORMAT_SHOWS_THREADS,
    .open_stream = open_stream,
};
