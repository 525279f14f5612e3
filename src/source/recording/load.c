/* Reads a recording's chunks and records, up to its end or its first error. */
#include "reader.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/text.h"
#include "hstack/recording/chunk.h"

#include <errno.h>
#include <inttypes.h>

static void read_text(struct recording_reader *reader, struct cursor *in)
{
    size_t length = in->left;
    reader->footprint.text_bytes += length;
    if (cursor_require(in, length <= LONGEST_TEXT && !memchr(in->at, '\0', length)) &&
        reader_can_add(reader, in, 0))
        VECTOR_PUSH(&reader->texts, text_intern_length((const char *)in->at, length));
}

static void read_end(struct recording_reader *reader, struct cursor *in)
{
    (void)in;
    reader->ended = true;
}

static const struct {
    const char *name;
    record_reader *read;
} kinds[RECORD_KIND_COUNT] = {
    [RECORD_TEXT] = {"text", read_text},
    [RECORD_RUN] = {"run", read_run},
    [RECORD_EVENT] = {"event", read_event},
    [RECORD_PROCESS] = {"process", read_process},
    [RECORD_THREAD] = {"thread", read_thread},
    [RECORD_USAGE] = {"usage", read_usage},
    [RECORD_COUNT] = {"count", read_count},
    [RECORD_MODULE] = {"module", read_module},
    [RECORD_SITE] = {"site", read_site},
    [RECORD_NAMES] = {"names", read_names},
    [RECORD_TRACE] = {"trace", read_trace},
    [RECORD_WAIT] = {"wait", read_wait},
    [RECORD_TALLY] = {"tally", read_tally},
    [RECORD_SAMPLES] = {"samples", read_samples},
    [RECORD_DEADLOCK] = {"deadlock", read_deadlock},
    [RECORD_NOTE] = {"note", read_note},
    [RECORD_CALLS] = {"calls", read_calls},
    [RECORD_END] = {"end", read_end},
    [RECORD_PEERS] = {"peers", read_peers},
    [RECORD_PEER_DEADLOCK] = {"deadlock", read_peer_deadlock},
    [RECORD_LINKS] = {"links", read_links},
    [RECORD_TASKS] = {"tasks", read_tasks},
};

static struct error *read_records(struct recording_reader *reader, const struct bytes *content,
                                  uint64_t offset)
{
    struct cursor chunk = {content->items, content->count};
    while (chunk.left && !reader->ended) {
        uint64_t kind = cursor_varint(&chunk);
        struct cursor record = cursor_block(&chunk);
        if (chunk.failed)
            return error_new(EBADMSG, "is corrupt: a record overruns the chunk at byte %" PRIu64, offset);
        if (kind >= RECORD_KIND_COUNT || !kinds[kind].read)
            continue;
        kinds[kind].read(reader, &record);
        if (record.failed)
            return reader->error
                       ? TAKE(reader->error)
                       : error_new(EBADMSG,
                                   "is corrupt: the chunk at byte %" PRIu64 " has a malformed %s record",
                                   offset, kinds[kind].name);
    }
    return NULL;
}

static struct error *read_chunks(struct recording_reader *reader, struct chunk_stream *stream)
{
    CLEANUP(bytes_free) struct bytes content = {0};
    while (!reader->ended) {
        uint64_t offset = stream->offset;
        struct error *error = chunk_stream_read(stream, &content);
        reader->file_size = stream->offset;
        if (error || (error = read_records(reader, &content, offset)))
            return error;
    }
    if (chunk_stream_has_more(stream))
        return error_new(EBADMSG, "has other data after the recording's end, at byte %" PRIu64,
                         stream->offset);
    return NULL;
}

/* Completes a message such as "is cut short" with the path, and with how much could be read. */
static struct error *explain(struct recording_reader *reader, const char *path, struct error *fault)
{
    struct run_facts *run = &reader->profile->run;
    if (!reader->ended)
        run->duration = MAX(run->duration, reader->latest_time);
    struct error *error;
    if (reader->sample_count)
        error = error_new(fault->code, "%s %s. The %" PRIu64 " snapshots of its first %s were read.", path,
                          fault->message, reader->sample_count, duration_format(run->duration).text);
    else
        error = error_new(fault->code, "%s %s. No snapshot could be read.", path, fault->message);
    error_free(fault);
    return error;
}

static void reader_free(struct recording_reader *reader)
{
    VECTOR_FREE(&reader->texts);
    VECTOR_FREE(&reader->processes);
    VECTOR_FREE(&reader->threads);
    VECTOR_FREE(&reader->modules);
    VECTOR_FREE(&reader->sites);
    VECTOR_FREE(&reader->traces);
    VECTOR_FREE(&reader->peer_lists);
    VECTOR_FREE(&reader->waits);
    VECTOR_FREE(&reader->tallies);
    bytes_free(&reader->links);
    binaries_free(reader->binaries);
}

struct error *recording_load(struct profile *profile, struct image_store *store, int fd,
                             const struct saved_options *options)
{
    const struct selection *selection = options->selection;
    if (selection && selection->children && selection->pids.count)
        return error_new(EINVAL, "--children: %s does not say which process started which. Give each PID.",
                         options->path);
    CLEANUP(reader_free) struct recording_reader reader = {.profile = profile};
    if (selection && (selection->pids.count || selection->tids.count))
        reader.selection = selection;
    struct error *error = binaries_open(profile, store, fd, options, &reader.binaries);
    if (error)
        return error;

    CLEANUP(chunk_stream_free) struct chunk_stream stream = {.fd = fd};
    error = chunk_stream_read_header(&stream);
    if (!error)
        error = read_chunks(&reader, &stream);
    reader_name_remaining_sites(&reader);
    if (reader.selection)
        reader_sum_selection(&reader);
    if (error)
        return explain(&reader, options->path, error);
    if (reader.selection && reader.profile->threads.count == 0)
        return error_new(ESRCH, "%s holds none of those threads. --threads lists its own.", options->path);
    return binaries_check_exe(reader.binaries);
}
