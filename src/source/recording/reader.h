/* What the parts of the reader share. A record is checked whole before it changes the profile. */
#pragma once

#include "binaries.h"
#include "hstack/base/bytes.h"
#include "hstack/base/cursor.h"
#include "hstack/recording/format.h"

struct read_site {
    struct site *site;
    uint64_t pc; /* of its latest frame */
    uint64_t frame_count;
    uint32_t location_count; /* in the file; 0 until it is named */
    bool gained_names;
};

struct read_process {
    struct process facts;
    struct process *process; /* NULL while none of its threads is selected */
};

struct read_thread {
    struct thread *thread; /* NULL if it is not selected */
    uint64_t last_tally;   /* its number plus 1 */
    pid_t pid, tid;
    const char *name;
};

struct read_tally {
    struct tally *tally; /* NULL if its thread is not selected */
    uint64_t thread;
};

struct recording_reader {
    struct profile *profile;
    const struct selection *selection; /* NULL if all threads are read */
    struct binaries *binaries;

    /* By their numbers in the file. */
    VECTOR(const char *) texts;
    VECTOR(struct read_process) processes;
    VECTOR(struct read_thread) threads;
    VECTOR(struct module *) modules;
    VECTOR(struct read_site) sites;
    VECTOR(const struct trace *) traces;
    VECTOR(const struct peer_list *) peer_lists;
    VECTOR(const struct wait *) waits;
    VECTOR(struct read_tally) tallies;

    struct last_sample last;
    struct bytes links; /* of the next samples record */
    uint64_t sample_count, total_weight, latest_time;
    struct footprint footprint;
    uint64_t file_size;  /* so far */
    struct error *error; /* why a record failed, unless it is malformed */
    bool has_calls;      /* calls point at locations, so no names record may follow */
    bool ended;
};

/* Fails the cursor if the footprint is too large for a file of this size. Call it before allocating. */
bool reader_can_afford(struct recording_reader *reader, struct cursor *in);

/* Adds one object and its parts to the footprint, and makes the same check. */
bool reader_can_add(struct recording_reader *reader, struct cursor *in, uint64_t parts);

const char *reader_text(struct recording_reader *reader, struct cursor *in);

/* Fields that the record lacks stay as they are, and those beyond the layout are passed over. */
bool reader_fields(struct recording_reader *reader, struct cursor *in, const struct record_layout *layout,
                   void *object);

/* Gives locations to the sites that the file ended without naming. */
void reader_name_remaining_sites(struct recording_reader *reader);

/* Replaces the stored totals with the sums over the selected threads. */
void reader_sum_selection(struct recording_reader *reader);

/* Each fails the cursor if it cannot take the record. */
typedef void record_reader(struct recording_reader *reader, struct cursor *in);

record_reader read_run, read_event, read_process, read_thread, read_usage, read_count, read_note;
record_reader read_module, read_site, read_names, read_trace, read_calls, read_tasks;
record_reader read_peers, read_wait, read_tally, read_links, read_samples, read_deadlock, read_peer_deadlock;

/* The id of an object that may be described again: one of the `count` known so far, or the next. */
static inline bool cursor_id(struct cursor *cursor, size_t count, uint64_t *id)
{
    *id = cursor_varint(cursor);
    return cursor_require(cursor, *id <= count);
}

/* Reads an index, and returns that item of the vector. Out of range, it fails the cursor and returns NULL. */
#define CURSOR_ITEM(cursor, vector) CURSOR_ITEM_AT(cursor, vector, cursor_varint(cursor))

#define CURSOR_ITEM_AT(cursor, vector, index) \
    ({ \
        uint64_t index_ = (index); \
        cursor_require(cursor, index_ < (vector)->count) ? &(vector)->items[index_] : NULL; \
    })

/* The same for an item that may be absent: 0, or its index plus 1. */
#define CURSOR_OPTIONAL_ITEM(cursor, vector) \
    ({ \
        uint64_t number_ = cursor_varint(cursor); \
        number_ ? CURSOR_ITEM_AT(cursor, vector, number_ - 1) : NULL; \
    })
