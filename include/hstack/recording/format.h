/* What the writer and the reader of recordings agree on. docs/recording.md is the specification. Every
 * release must open what any earlier one wrote: add numbers and rows here, and never change one. */
#pragma once

#include "hstack/model/profile.h"

enum record_kind {
    RECORD_TEXT = 1,
    RECORD_RUN = 2,
    RECORD_EVENT = 3,
    RECORD_PROCESS = 4,
    RECORD_THREAD = 5,
    RECORD_USAGE = 6,
    RECORD_COUNT = 7,
    RECORD_MODULE = 8,
    RECORD_SITE = 9,
    RECORD_NAMES = 10,
    RECORD_TRACE = 11,
    RECORD_WAIT = 12,
    RECORD_TALLY = 13,
    RECORD_SAMPLES = 14,
    RECORD_DEADLOCK = 15,
    RECORD_NOTE = 16,
    RECORD_CALLS = 17,
    RECORD_END = 18,
    RECORD_PEERS = 19,
    RECORD_PEER_DEADLOCK = 20,
    RECORD_LINKS = 21,
    RECORD_TASKS = 22,
    RECORD_KIND_COUNT
};

/* The low bits of a sample's first number. */
enum { SAMPLE_HAS_TALLY = 1, SAMPLE_HAS_TIME = 2, SAMPLE_HAS_WEIGHT = 4, SAMPLE_FLAG_BITS = 3 };

/* A sample is stored as its difference from the one before. */
struct last_sample {
    uint64_t thread, time, weight;
};

/* What a peer adds to the footprint. */
enum { PARTS_OF_PEER = 2 };

enum { LONGEST_TEXT = 1 << 20, MOST_LOCATIONS = 1 << 16, MOST_TASKS_IN_RECORD = 1024 };

/* Makes a difference small whichever its sign. */
static inline uint64_t zigzag(uint64_t difference)
{
    return difference << 1 ^ -(difference >> 63);
}

static inline uint64_t unzigzag(uint64_t number)
{
    return number >> 1 ^ -(number & 1);
}

enum field_type { FIELD_NUMBER, FIELD_FLAG, FIELD_TEXT };

struct record_field {
    enum field_type type;
    size_t offset, size;
};

/* The members of a model struct that form the last fields of a record, in the order of the record. */
struct record_layout {
    const struct record_field *fields;
    size_t count;
    size_t size; /* of the struct */
};

extern const struct record_layout run_layout, event_layout, process_layout, thread_layout, usage_layout,
    count_layout, module_layout, location_layout, wait_layout, peer_layout;

/* Any field as a number: a text as its address, and a double as its bits. */
uint64_t field_get(const struct record_field *field, const void *object);

/* False, with nothing changed, if the value does not fit. */
bool field_set(const struct record_field *field, void *object, uint64_t value);

bool fields_equal(const struct record_layout *layout, const void *a, const void *b);
void fields_copy(const struct record_layout *layout, void *to, const void *from);

/* Estimates the memory that a reader needs for the records so far. The file must have a proportional size, so
 * that a small one cannot unpack into gigabytes. The writer pads a file that would be too small. */
struct footprint {
    uint64_t events, processes, threads, modules;
    uint64_t objects; /* of all other kinds */
    uint64_t parts;   /* frames, the calls that they stand for, and members of deadlocks */
    uint64_t text_bytes;
};

uint64_t footprint_least_file_size(const struct footprint *footprint);
