/* Parses a perf.data's events, ids, build ids and feature sections. */
#include "perf_facts.h"

#include "event_sources.h"
#include "hstack/base/cleanup.h"
#include "hstack/perf/perf_record.h"
#include "perf_stream.h"

enum {
    FEATURE_BUILD_IDS = 2,
    FEATURE_HOST = 3,
    FEATURE_RELEASE = 4,
    FEATURE_MACHINE = 6,
    FEATURE_EVENT_NAMES = 12,
    FEATURE_FOLDER = 24,
};

enum { BUILD_ID_HAS_SIZE = 1 << 15, UPDATE_OF_NAME = 2, EVENT_LIMIT = 1 << 16 };

struct perf_event_id {
    uint64_t key;
    uint64_t count; /* in the latest sample */
    struct perf_file_event *event;
};

struct perf_build_id {
    const char *key; /* the interned path */
    struct build_id id;
};

/* For an event without a name: perf writes the names last, so a killed perf leaves none. */
static const char *plain_name(const struct perf_event_attr *attributes)
{
    const char *generic = generic_event_name(attributes);
    if (generic)
        return generic;
    AUTO_FREE char *name = text_format("event-%u-%#llx", attributes->type, attributes->config);
    return text_intern(name);
}

static struct perf_file_event *event_with_id(const struct perf_facts *facts, uint64_t id)
{
    const struct perf_event_id *entry = TABLE_FIND(&facts->ids, id);
    return entry ? entry->event : NULL;
}

void perf_facts_add_event(struct perf_facts *facts, struct cursor attributes, struct cursor ids)
{
    if (attributes.left < PERF_ATTR_SIZE_VER0 || facts->events.count == EVENT_LIMIT)
        return;
    struct perf_file_event *event = *VECTOR_PUSH(&facts->events, xcalloc(1, sizeof *event));
    memcpy(&event->attributes, attributes.at, MIN(attributes.left, sizeof event->attributes));
    event->name = plain_name(&event->attributes);
    while (ids.left >= sizeof(uint64_t)) {
        uint64_t id = cursor_number(&ids, sizeof id);
        if (!event_with_id(facts, id))
            TABLE_ROW(&facts->ids, id)->event = event;
    }
}

struct perf_file_event *perf_facts_event_of(const struct perf_facts *facts,
                                            const struct perf_event_header *record)
{
    if (facts->events.count <= 1)
        return facts->events.count ? facts->events.items[0] : NULL;
    /* perf gives every event its id at the same offset. Synthesized records have the id 0. */
    struct perf_file_event *first = facts->events.items[0];
    uint64_t id = perf_record_id(&first->attributes, record);
    struct perf_file_event *event = event_with_id(facts, id);
    return event || (id && record->type == PERF_RECORD_SAMPLE) ? event : first;
}

bool perf_event_is_dummy(const struct perf_file_event *event)
{
    return event->attributes.type == PERF_TYPE_SOFTWARE && event->attributes.config == PERF_COUNT_SW_DUMMY;
}

bool perf_event_reads_group(const struct perf_event_attr *attributes)
{
    /* An inherited event reports a separate count for each thread under one id, so growth cannot be told. */
    return attributes->sample_type & PERF_SAMPLE_READ && attributes->read_format & PERF_FORMAT_GROUP &&
           attributes->read_format & PERF_FORMAT_ID && !attributes->inherit;
}

uint64_t perf_facts_take_counts(struct perf_facts *facts, const struct perf_event_attr *attributes,
                                const struct perf_event_header *sample)
{
    enum {
        FIELDS_BEFORE = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                        PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |
                        PERF_SAMPLE_PERIOD,
        TIMES = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
    };
    struct cursor body = record_body(sample);
    cursor_bytes(&body, 8 * (size_t)__builtin_popcountll(attributes->sample_type & FIELDS_BEFORE));
    uint64_t members = cursor_number(&body, 8), growth = 0;
    cursor_bytes(&body, 8 * (size_t)__builtin_popcountll(attributes->read_format & TIMES));
    while (members-- && body.left) {
        uint64_t count = cursor_number(&body, 8), id = cursor_number(&body, 8);
        cursor_bytes(&body, attributes->read_format & FORMAT_LOST ? 8 : 0);
        struct perf_event_id *entry = TABLE_FIND(&facts->ids, id);
        if (entry && entry->event->chosen && count > entry->count) {
            growth += count - entry->count;
            entry->count = count;
        }
    }
    return growth;
}

struct build_id perf_facts_build_id(const struct perf_facts *facts, const char *interned_path)
{
    const struct perf_build_id *entry = TABLE_FIND(&facts->build_ids, interned_path);
    return entry ? entry->id : (struct build_id){0};
}

static void read_build_id(struct perf_facts *facts, uint16_t misc, struct cursor body)
{
    cursor_bytes(&body, sizeof(pid_t));
    const uint8_t *field = cursor_bytes(&body, 24);
    unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (!field || mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
        return;
    const char *path = cursor_text_field(&body, body.left);
    if (mode == PERF_RECORD_MISC_KERNEL && text_starts_with(basename(path), "vmlinux"))
        path = text_intern(PERF_KERNEL_NAME);
    struct perf_build_id *entry = TABLE_FIND(&facts->build_ids, path);
    struct build_id id = {.size = misc & BUILD_ID_HAS_SIZE ? MIN(field[20], 20) : 20};
    memcpy(id.bytes, field, id.size);
    if (!entry) {
        TABLE_ROW(&facts->build_ids, path)->id = id;
    } else if (!build_id_equal(&entry->id, &id)) {
        /* Containers have different files at one path, and the table does not say which is whose. */
        entry->id = (struct build_id){0};
    }
}

static void read_build_ids(struct perf_facts *facts, struct cursor table)
{
    while (table.left) {
        cursor_bytes(&table, 4);
        uint16_t misc = cursor_number(&table, 2);
        uint64_t size = cursor_number(&table, 2) - sizeof(struct perf_event_header);
        const uint8_t *body = cursor_bytes(&table, size);
        if (body)
            read_build_id(facts, misc, (struct cursor){body, size});
    }
}

static const char *read_string(struct cursor *cursor)
{
    return cursor_text_field(cursor, cursor_number(cursor, 4));
}

static void read_event_names(struct perf_facts *facts, struct cursor table)
{
    uint64_t count = cursor_number(&table, 4), attributes_size = cursor_number(&table, 4);
    for (size_t i = 0; i < MIN(count, facts->events.count) && table.left; i++) {
        cursor_bytes(&table, attributes_size);
        uint64_t id_count = cursor_number(&table, 4);
        const char *name = read_string(&table);
        cursor_bytes(&table, id_count * sizeof(uint64_t));
        if (*name)
            facts->events.items[i]->name = name;
    }
}

bool perf_facts_wants_feature(uint64_t feature)
{
    return feature == FEATURE_BUILD_IDS || feature == FEATURE_HOST || feature == FEATURE_RELEASE ||
           feature == FEATURE_MACHINE || feature == FEATURE_EVENT_NAMES || feature == FEATURE_FOLDER;
}

void perf_facts_add_feature(struct perf_facts *facts, uint64_t feature, struct cursor content)
{
    if (feature == FEATURE_BUILD_IDS)
        read_build_ids(facts, content);
    else if (feature == FEATURE_HOST)
        facts->host = read_string(&content);
    else if (feature == FEATURE_RELEASE)
        facts->release = read_string(&content);
    else if (feature == FEATURE_MACHINE)
        facts->machine = read_string(&content);
    else if (feature == FEATURE_EVENT_NAMES)
        read_event_names(facts, content);
    else if (feature == FEATURE_FOLDER)
        facts->has_more_files = true;
}

void perf_facts_add_record(struct perf_facts *facts, const struct perf_event_header *record)
{
    struct cursor body = record_body(record);
    if (record->type == RECORD_ATTRIBUTES) {
        struct cursor ids = body;
        cursor_bytes(&body, offsetof(struct perf_event_attr, size));
        uint64_t size = cursor_number(&body, 4);
        const uint8_t *attributes = cursor_bytes(&ids, size);
        if (attributes)
            perf_facts_add_event(facts, (struct cursor){attributes, size}, ids);
    } else if (record->type == RECORD_FEATURE) {
        uint64_t feature = cursor_number(&body, 8);
        perf_facts_add_feature(facts, feature, body);
    } else if (record->type == RECORD_BUILD_ID) {
        read_build_id(facts, record->misc, body);
    } else if (record->type == RECORD_EVENT_UPDATE && cursor_number(&body, 8) == UPDATE_OF_NAME) {
        struct perf_file_event *event = event_with_id(facts, cursor_number(&body, 8));
        if (event && body.left)
            event->name = cursor_text_field(&body, body.left);
    }
}

void perf_facts_free(struct perf_facts *facts)
{
    TABLE_FREE(&facts->ids);
    TABLE_FREE(&facts->build_ids);
    VECTOR_FOR_EACH (event, &facts->events)
        free(*event);
    VECTOR_FREE(&facts->events);
}
