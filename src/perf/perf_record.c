/* Parses MMAP, COMM, FORK, EXIT and LOST records, and the time and id of any record. */
#include "hstack/perf/perf_record.h"

#include "hstack/base/cursor.h"
#include "hstack/os/saved_files.h"

#include <sys/mman.h>
#include <sys/sysmacros.h>

static void read_file_identity(const struct perf_event_header *record, struct cursor *body,
                               struct mapping *mapping)
{
    if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        const uint8_t *field = cursor_bytes(body, 24);
        if (field) {
            mapping->build_id.size = MIN(field[0], 20);
            memcpy(mapping->build_id.bytes, field + 4, mapping->build_id.size);
        }
        return;
    }
    unsigned major = cursor_number(body, 4), minor = cursor_number(body, 4);
    mapping->device = makedev(major, minor);
    mapping->inode = cursor_number(body, 8);
    mapping->device |= cursor_number(body, 8) << GENERATION_SHIFT;
}

static void read_mapping(const struct perf_event_header *record, struct cursor *body,
                         struct perf_change *change)
{
    struct mapping *mapping = &change->mapping;
    bool in_kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    change->kind = in_kernel ? CHANGE_KERNEL_MAPPING : CHANGE_MAPPING;
    mapping->start = cursor_number(body, 8);
    mapping->end = mapping->start + cursor_number(body, 8);
    mapping->offset = cursor_number(body, 8);
    mapping->executable = !(record->misc & PERF_RECORD_MISC_MMAP_DATA);
    if (record->type == PERF_RECORD_MMAP2) {
        read_file_identity(record, body, mapping);
        mapping->executable = cursor_number(body, 8) & PROT_EXEC;
    }
    const char *path = cursor_text(body);
    /* "//anon", and "//toolong" for a path that did not fit. */
    mapping_set_path(mapping, text_starts_with(path, "//") ? "" : path);
}

bool perf_change_parse(const struct perf_event_header *record, struct perf_change *change)
{
    struct cursor body = record_body(record);
    *change = (struct perf_change){.pid = (pid_t)cursor_number(&body, 4)};
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        change->tid = (pid_t)cursor_number(&body, 4);
        read_mapping(record, &body, change);
        break;
    case PERF_RECORD_COMM:
        change->kind = record->misc & PERF_RECORD_MISC_COMM_EXEC ? CHANGE_EXEC : CHANGE_NAME;
        change->tid = (pid_t)cursor_number(&body, 4);
        change->name = text_intern(cursor_text(&body));
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        change->kind = record->type == PERF_RECORD_FORK ? CHANGE_BIRTH : CHANGE_EXIT;
        change->parent_pid = (pid_t)cursor_number(&body, 4);
        change->tid = (pid_t)cursor_number(&body, 4);
        change->parent_tid = (pid_t)cursor_number(&body, 4);
        change->was_running = record->misc & PERF_RECORD_MISC_FORK_EXEC;
        break;
    default:
        return false;
    }
    return !body.failed;
}

uint64_t perf_record_lost(const struct perf_event_header *record)
{
    struct cursor body = record_body(record);
    cursor_bytes(&body, record->type == PERF_RECORD_LOST ? 8 : 0);
    return cursor_number(&body, 8);
}

struct deferred_chain perf_record_deferred_chain(const struct perf_event_header *record)
{
    struct cursor body = record_body(record);
    struct deferred_chain chain = {.cookie = cursor_number(&body, 8)};
    chain.count = cursor_number(&body, 8);
    chain.items = cursor_array(&body, chain.count, 8);
    return body.failed ? (struct deferred_chain){0} : chain;
}

static size_t size_of_fields(const struct perf_event_attr *attributes, uint64_t fields)
{
    return 8 * (size_t)__builtin_popcountll(attributes->sample_type & fields);
}

/* Reads one sample_type field. In a sample, the fields `before` precede it. In the sample_id that ends any
 * other record, the fields `after` follow it. */
static uint64_t field_of(const struct perf_event_attr *attributes, const struct perf_event_header *record,
                         uint64_t before, uint64_t after)
{
    struct cursor body = record_body(record);
    if (record->type == PERF_RECORD_SAMPLE)
        cursor_bytes(&body, size_of_fields(attributes, before));
    else if (attributes->sample_id_all)
        cursor_bytes(&body, body.left - 8 - size_of_fields(attributes, after));
    else
        return 0;
    return cursor_number(&body, 8);
}

enum {
    BEFORE_TIME = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID,
    AFTER_ID = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
};

uint64_t perf_record_time(const struct perf_event_attr *attributes, const struct perf_event_header *record)
{
    if (!(attributes->sample_type & PERF_SAMPLE_TIME))
        return 0;
    return field_of(attributes, record, BEFORE_TIME, PERF_SAMPLE_ID | AFTER_ID);
}

uint64_t perf_record_id(const struct perf_event_attr *attributes, const struct perf_event_header *record)
{
    if (attributes->sample_type & PERF_SAMPLE_IDENTIFIER)
        return field_of(attributes, record, 0, 0);
    if (!(attributes->sample_type & PERF_SAMPLE_ID))
        return 0;
    return field_of(attributes, record, BEFORE_TIME | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR, AFTER_ID);
}

struct record_task perf_record_task(const struct perf_event_attr *attributes,
                                    const struct perf_event_header *record)
{
    if (!(attributes->sample_type & PERF_SAMPLE_TID))
        return (struct record_task){0};
    uint64_t ids = field_of(attributes, record, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP,
                            PERF_SAMPLE_TIME | PERF_SAMPLE_ID | AFTER_ID);
    return (struct record_task){(pid_t)ids, (pid_t)(ids >> 32)};
}
