/* Reads a perf.data's header, and hands out its records in time order. */
#include "hstack/perf/perf_file.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/file.h"
#include "hstack/os/packed_file.h"
#include "hstack/perf/perf_record.h"
#include "perf_facts.h"
#include "perf_order.h"
#include "perf_stream.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

enum { PIPE_HEADER_SIZE = 16, SECTION_LIMIT = 64 << 20, LAST_KERNEL_RECORD = RECORD_CALLCHAIN_DEFERRED };

/* perf counts what its BPF filter dropped on purpose as lost, with this misc bit. */
enum { LOST_BY_FILTER = 1 << 15 };

struct perf_file_section {
    uint64_t offset, size;
};

/* What follows the magic number and the header's size. */
struct perf_file_header {
    uint64_t event_size;
    struct perf_file_section events, data, unused;
    uint64_t features[4];
};

struct perf_reader {
    int fd, copy; /* the second is the temporary copy of a pipe, or -1 */
    uint64_t size;
    uint64_t budget; /* sections do not overlap, so together they are no larger than the file */
    struct perf_stream *stream;
    struct perf_order order;
    bool unfinished, ended;
    struct error *error; /* reported after the last record */
};

/* The file format needs seeking, so such a file on a pipe is copied to a temporary file first. */
static struct error *copy_from_pipe(struct perf_reader *reader)
{
    reader->copy = file_open_temporary(temporary_folder());
    loff_t end = PIPE_HEADER_SIZE;
    ssize_t moved = reader->copy < 0 ? -1 : 1;
    while (moved > 0)
        moved = TEMP_FAILURE_RETRY(splice(reader->fd, NULL, reader->copy, &end, 1 << 20, 0));
    if (moved < 0)
        return error_from_errno("cannot copy it to %s (TMPDIR names another folder)", temporary_folder());
    reader->fd = reader->copy;
    reader->size = (uint64_t)end;
    return NULL;
}

/* NULL unless all of it is there. */
static void *read_section(struct perf_reader *reader, struct perf_file_section section)
{
    if (section.size > MIN(reader->budget, SECTION_LIMIT))
        return NULL;
    reader->budget -= section.size;
    AUTO_FREE void *bytes = xmalloc(section.size);
    if (pread(reader->fd, bytes, section.size, (off_t)section.offset) != (ssize_t)section.size)
        return NULL;
    return TAKE(bytes);
}

/* Each entry is a perf_event_attr, and the section that holds its ids. */
static bool read_events(struct perf_file *file, const struct perf_file_header *header)
{
    AUTO_FREE uint8_t *table = read_section(file->reader, header->events);
    if (!table || header->event_size < PERF_ATTR_SIZE_VER0 + sizeof(struct perf_file_section))
        return false;
    size_t attributes_size = header->event_size - sizeof(struct perf_file_section);
    for (uint64_t i = 0; i < header->events.size / header->event_size; i++) {
        const uint8_t *entry = table + i * header->event_size;
        struct perf_file_section where;
        memcpy(&where, entry + attributes_size, sizeof where);
        AUTO_FREE uint8_t *ids = read_section(file->reader, where);
        perf_facts_add_event(&file->facts, (struct cursor){entry, attributes_size},
                             (struct cursor){ids, ids ? where.size : 0});
    }
    return file->facts.events.count;
}

/* After the data comes one section for each bit that is set. */
static bool read_features(struct perf_file *file, const struct perf_file_header *header)
{
    uint64_t entry = header->data.offset + header->data.size;
    bool complete = true;
    for (unsigned feature = 0; feature < 8 * sizeof header->features; feature++) {
        if (!(header->features[feature / 64] >> feature % 64 & 1))
            continue;
        struct perf_file_section where;
        if (pread(file->reader->fd, &where, sizeof where, (off_t)entry) != sizeof where)
            return false;
        entry += sizeof where;
        if (!perf_facts_wants_feature(feature))
            continue;
        AUTO_FREE uint8_t *content = read_section(file->reader, where);
        if (content)
            perf_facts_add_feature(&file->facts, feature, (struct cursor){content, where.size});
        complete &= content != NULL;
    }
    return complete;
}

static struct error *open_seekable(struct perf_file *file)
{
    struct perf_reader *reader = file->reader;
    struct stat status;
    if (fstat(reader->fd, &status))
        return error_from_errno("cannot read it");
    reader->size = (uint64_t)status.st_size;
    struct error *error = S_ISREG(status.st_mode) ? NULL : copy_from_pipe(reader);
    if (error)
        return error;
    reader->budget = reader->size;

    struct perf_file_header header;
    if (pread(reader->fd, &header, sizeof header, PIPE_HEADER_SIZE) != sizeof header ||
        !read_events(file, &header) || lseek(reader->fd, (off_t)header.data.offset, SEEK_SET) < 0)
        return error_new(EBADMSG, "its header is damaged or cut short");
    /* perf fills this in last. */
    reader->unfinished = header.data.size == 0;
    if (reader->unfinished)
        reader->error =
            error_new(ENODATA, "perf was killed, or is still writing it: the last samples and the "
                               "build ids are missing");
    else if (!read_features(file, &header))
        reader->error = error_new(ENODATA, "it is cut short: the build ids at its end are missing");
    if (file->facts.has_more_files)
        return error_new(ENOTSUP,
                         "its samples are in other files. Use `perf inject -i FOLDER -o - | hstack -`.");
    reader->stream = perf_stream_new(reader->fd, header.data.offset, header.data.size ?: UINT64_MAX);
    return NULL;
}

uint64_t perf_file_declared_size(const void *start, size_t size)
{
    struct {
        char magic[8];
        uint64_t header_size;
        struct perf_file_header rest;
    } file;
    if (size < sizeof file)
        return 0;
    memcpy(&file, start, sizeof file);
    bool says =
        memcmp(file.magic, "PERFILE2", sizeof file.magic) == 0 && file.header_size != PIPE_HEADER_SIZE;
    return says && file.rest.data.size ? file.rest.data.offset + file.rest.data.size : 0;
}

struct error *perf_file_open(int fd, struct perf_file *file)
{
    *file = (struct perf_file){.reader = NEW(struct perf_reader, .fd = fd, .copy = -1)};
    uint64_t header_size;
    for (size_t got = 0; got < sizeof header_size; got++)
        if (TEMP_FAILURE_RETRY(read(fd, (char *)&header_size + got, 1)) != 1)
            return error_new(ENODATA, "it is cut short within its header");
    if (header_size > UINT32_MAX && __builtin_bswap64(header_size) <= UINT16_MAX)
        return error_new(ENOEXEC, "it is from a big-endian machine, which hstack does not support");
    if (header_size != PIPE_HEADER_SIZE)
        return open_seekable(file);
    file->reader->stream = perf_stream_new(fd, PIPE_HEADER_SIZE, UINT64_MAX);
    return NULL;
}

void perf_file_close(struct perf_file *file)
{
    perf_order_free(&file->reader->order);
    perf_stream_free(file->reader->stream);
    error_free(file->reader->error);
    guard_close(&file->reader->copy);
    free(file->reader);
    perf_facts_free(&file->facts);
}

/* The record's event, if the caller is to see the record. */
static struct perf_file_event *classify_record(struct perf_file *file, const struct perf_event_header *record)
{
    if (record->type >= RECORD_ATTRIBUTES && record->type <= RECORD_LAST_KNOWN) {
        perf_facts_add_record(&file->facts, record);
        file->has_hardware_trace |= record->type == RECORD_HARDWARE_TRACE;
        if (record->type == RECORD_FINISHED_ROUND)
            perf_order_end_round(&file->reader->order);
        return NULL;
    }
    if (record->type == 0 || record->type > LAST_KERNEL_RECORD) {
        if (file->unknown_records++ == 0)
            file->unknown_type = record->type;
        return NULL;
    }

    struct perf_file_event *event = perf_facts_event_of(&file->facts, record);
    if (!event)
        file->unreadable_records++;
    else if (record->type == PERF_RECORD_SAMPLE)
        event->samples++;
    else if (record->type == PERF_RECORD_LOST)
        file->lost += perf_record_lost(record);
    else if (record->type == PERF_RECORD_LOST_SAMPLES && !(record->misc & LOST_BY_FILTER))
        event->lost += perf_record_lost(record);
    return event;
}

static void end_reading(struct perf_reader *reader, struct error *error)
{
    /* A killed perf also leaves half a record. The error that says it was killed is the more useful one. */
    if (error && error->code == ENODATA && reader->unfinished) {
        error_free(error);
    } else if (error) {
        error_free(reader->error);
        reader->error = error;
    }
    reader->ended = true;
    perf_order_end(&reader->order);
}

void perf_file_await_first_event(struct perf_file *file)
{
    file->reader->order.holds_back = true;
}

static bool is_first_event(const struct perf_facts *facts, const struct perf_file_event *event)
{
    VECTOR_FOR_EACH (other, &facts->events)
        if (!perf_event_is_dummy(*other))
            return *other == event;
    return true;
}

struct error *perf_file_next(struct perf_file *file, const struct perf_event_header **record,
                             struct perf_file_event **event)
{
    struct perf_reader *reader = file->reader;
    for (;;) {
        const struct queued_record *queued = perf_order_take(&reader->order);
        *record = queued ? queued->record : NULL;
        *event = queued ? queued->event : NULL;
        if (queued)
            return NULL;
        if (reader->ended)
            return TAKE(reader->error);

        struct error *error = perf_stream_next(reader->stream, record);
        if (!*record) {
            end_reading(reader, error);
            continue;
        }
        *event = classify_record(file, *record);
        if (!*event)
            continue;
        /* perf synthesizes records without a time for tasks that already ran. They need no sorting. */
        uint64_t time = perf_record_time(&(*event)->attributes, *record);
        bool has_time = time != 0 && time != UINT64_MAX;
        if (!has_time && !reader->order.holds_back)
            return NULL;
        time = has_time ? time : reader->order.in_order_until;
        perf_order_add(&reader->order,
                       (struct queued_record){*record, *event, time, perf_stream_retain(reader->stream)});
        if (reader->order.holds_back && (*event)->samples == 1 && is_first_event(&file->facts, *event))
            perf_order_stop_holding(&reader->order);
    }
}
