/* Listens to a profile: gathers its samples, and chooses the moments to write. */
#include "hstack/recording/writer.h"
#include "changes.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"

/* A kill loses less than a second. */
#define LONGEST_UNWRITTEN (900 * MILLISECOND)

enum { BATCH_SIZE = 64 << 10, MOST_BATCHES = 16 };

/* Samples that become one record, and a byte for the link of each. */
struct sample_batch {
    struct bytes samples, links;
    bool has_links;
};

struct recording_writer {
    struct listener listener;
    struct profile *profile;
    struct encoder encoder;
    struct changes *changes;

    struct sample_batch batch;
    VECTOR(struct sample_batch) full_batches;
    struct last_sample last;
    VECTOR(const struct tally *) last_tallies; /* by thread */

    uint64_t written_at;
    uint64_t measured_ns; /* how much of the run the usage figures covered then */
    size_t deadlocks;     /* how many were known then */
    bool has_ticks;
    bool failure_returned;
    uint64_t samples_after; /* the size of the file before its first samples; 0 until there are some */
};

static void write_batch(struct encoder *encoder, struct sample_batch *batch)
{
    if (batch->samples.count == 0)
        return;
    if (batch->has_links) {
        bytes_append(&encoder->record, batch->links.items, batch->links.count);
        encoder_end_record(encoder, RECORD_LINKS);
    }
    bytes_append(&encoder->record, batch->samples.items, batch->samples.count);
    encoder_end_record(encoder, RECORD_SAMPLES);
    bytes_free(&batch->samples);
    bytes_free(&batch->links);
    batch->has_links = false;
}

static void write_samples(struct recording_writer *writer)
{
    if (!writer->samples_after && writer->last_tallies.count)
        writer->samples_after = writer->encoder.stream.offset;
    VECTOR_FOR_EACH (batch, &writer->full_batches)
        write_batch(&writer->encoder, batch);
    writer->full_batches.count = 0;
    write_batch(&writer->encoder, &writer->batch);
}

static void flush(struct recording_writer *writer)
{
    writer->written_at = clock_now();
    writer->measured_ns = writer->profile->total.wall_ns;
    writer->deadlocks = writer->profile->deadlocks.count;
    changes_write(writer->changes);
    /* A saved source has no ticks, and may give its names only later in its file. */
    if (writer->has_ticks)
        changes_write_affordable_names(writer->changes);
    write_samples(writer);
    encoder_flush(&writer->encoder);
}

/* A tick goes through the threads in order, so a thread whose tally is unchanged takes one zero byte. */
static void encode_sample(struct recording_writer *writer, const struct sample *sample)
{
    uint64_t thread = sample->tally->key.thread->id;
    while (writer->last_tallies.count <= thread)
        VECTOR_PUSH(&writer->last_tallies, NULL);
    bool moved = writer->last_tallies.items[thread] != sample->tally;
    writer->last_tallies.items[thread] = sample->tally;

    struct last_sample last = writer->last;
    uint64_t flags = (moved ? SAMPLE_HAS_TALLY : 0) | (sample->time != last.time ? SAMPLE_HAS_TIME : 0) |
                     (sample->weight != last.weight ? SAMPLE_HAS_WEIGHT : 0);
    uint64_t subject = moved ? sample->tally->id : zigzag(thread - last.thread - 1);
    bytes_append_varint(&writer->batch.samples, subject << SAMPLE_FLAG_BITS | flags);
    if (flags & SAMPLE_HAS_TIME)
        bytes_append_varint(&writer->batch.samples, zigzag(sample->time - last.time));
    if (flags & SAMPLE_HAS_WEIGHT)
        bytes_append_varint(&writer->batch.samples, zigzag(sample->weight - last.weight));
    bytes_append_varint(&writer->batch.links, sample->link);
    writer->batch.has_links |= sample->link != LINK_UNKNOWN;
    writer->last = (struct last_sample){thread, sample->time, sample->weight};
}

static void sample_added(struct listener *listener, const struct sample *sample)
{
    struct recording_writer *writer = CONTAINER_OF(listener, struct recording_writer, listener);
    encode_sample(writer, sample);
    if (writer->batch.samples.count < BATCH_SIZE)
        return;
    VECTOR_PUSH(&writer->full_batches, writer->batch);
    writer->batch = (struct sample_batch){0};
    /* A saved source has no ticks, so flush here. A live run must not: a thread may be stopped now. */
    if (!writer->has_ticks && writer->full_batches.count >= MOST_BATCHES)
        flush(writer);
}

static struct error *take_new_failure(struct recording_writer *writer)
{
    const struct error *error = writer->encoder.error;
    if (!error || writer->failure_returned)
        return NULL;
    writer->failure_returned = true;
    bool has_samples = writer->samples_after && writer->encoder.stream.offset > writer->samples_after;
    return error_new(error->code, "%s. %s", error->message,
                     has_samples ? "What was written before can be read." : "No snapshot was saved.");
}

static struct error *tick_ended(struct listener *listener)
{
    struct recording_writer *writer = CONTAINER_OF(listener, struct recording_writer, listener);
    writer->has_ticks = true;
    /* Ticks fall at random in their slots, so the next one may be two intervals away. */
    uint64_t next_chance = clock_now() + 2 * writer->profile->run.interval;
    bool has_fresh_usage = writer->profile->total.wall_ns != writer->measured_ns;
    bool has_new_deadlock = writer->profile->deadlocks.count != writer->deadlocks;
    if (has_fresh_usage || has_new_deadlock || next_chance - writer->written_at >= LONGEST_UNWRITTEN ||
        writer->full_batches.count >= MOST_BATCHES)
        flush(writer);
    return take_new_failure(writer);
}

struct error *recording_writer_open(struct profile *profile, int fd, struct recording_writer **out)
{
    struct chunk_stream stream = {.fd = fd};
    struct error *error = chunk_stream_write_header(&stream);
    if (error)
        return error;
    struct recording_writer *writer =
        NEW(struct recording_writer, .listener = {.sample_added = sample_added, .tick_ended = tick_ended},
            .profile = profile, .encoder.stream = stream, .written_at = clock_now());
    writer->changes = changes_new(profile, &writer->encoder);
    VECTOR_PUSH(&profile->listeners, &writer->listener);
    *out = writer;
    return NULL;
}

struct error *recording_writer_close(struct recording_writer *writer)
{
    profile_remove_listener(writer->profile, &writer->listener);
    /* Flush first, as hstack may be killed while it resolves the remaining names. */
    flush(writer);
    changes_write_last(writer->changes);
    encoder_end_record(&writer->encoder, RECORD_END);
    encoder_flush(&writer->encoder);
    struct error *error = take_new_failure(writer);

    changes_free(writer->changes);
    encoder_free(&writer->encoder);
    VECTOR_FREE(&writer->full_batches);
    VECTOR_FREE(&writer->last_tallies);
    free(writer);
    return error;
}
