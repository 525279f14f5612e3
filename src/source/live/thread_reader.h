/* From a live thread's snapshot to its trace. */
#pragma once

#include "hstack/capture/ptrace_helper.h"
#include "hstack/unwind/unwinder.h"
#include "targets.h"

/* Taking a snapshot again, with a wider copy or newer maps, is given up after this many tries. */
enum { MOST_ATTEMPTS = 6 };

/* A snapshot and its walk, kept until the names and values are looked up. */
struct saved_snapshot {
    struct snapshot *snapshot;
    struct walk walk;
};

struct thread_reader {
    const struct sampler_options *options;
    struct profile *profile;
    struct ptrace_helpers *helpers;
    bool never_stops; /* a sleeper, whatever its stack lacks */
    struct walk walk;
    uint64_t wait_left; /* the time that may still be spent on stops, and on waiting for a timer */
    uint8_t *buffer;
    size_t buffer_size;
    void *heap_buffer;           /* of HEAP_COPY_SIZE; NULL until a sleeper needs it */
    struct saved_snapshot saved; /* single snapshots: the one behind the latest trace */
};

enum reading {
    READ_DONE,
    READ_RUNNING, /* it does not sleep */
    READ_ASLEEP,  /* it does not run */
    READ_AGAIN,   /* the copy was too short, or the thread or its code has moved */
    READ_TIMED_OUT,
    READ_GONE,
    READ_REFUSED,
};

void reader_init(struct thread_reader *reader, struct profile *profile,
                 const struct sampler_options *options);
void reader_free(struct thread_reader *reader);
void saved_snapshot_free(struct saved_snapshot *saved);

/* Unwinds into the reader's walk. False if another snapshot would do better; the walk is usable all the same.
 */
bool reader_unwind(struct thread_reader *reader, struct live_thread *thread, const struct snapshot *snapshot);

/* The trace of that walk. */
const struct trace *reader_trace(struct thread_reader *reader, const struct snapshot *snapshot);
const struct trace *reader_empty_trace(struct thread_reader *reader, enum trace_end why);

/* Whether the user allows a stop, or what is known of the thread shows that one would not harm it. */
enum stop_safety reader_stop_safety(const struct thread_reader *reader, struct live_thread *thread);

void reader_note_wait(struct thread_reader *reader, uint64_t since);

/* Counts a stop, and learns from it. */
enum reading reader_note_stop(struct thread_reader *reader, struct live_thread *thread,
                              const struct stop_result *result);

/* Stops the thread and unwinds it, until the copy will do. Without `asleep_in`, a thread that is not running
 * is left alone. */
enum reading reader_stop(struct thread_reader *reader, struct live_thread *thread,
                         const struct system_call *asleep_in, const struct snapshot **snapshot);

/* sleeper.c. Sets the thread's `trace` and `wait`. It stops the thread only if its stack needs that, or its
 * values with `wants_registers`, and if its call cannot tell. */
enum reading read_asleep(struct thread_reader *reader, struct live_thread *thread, bool wants_registers);

/* running.c. Sets the thread's `trace` to where it is now, by a timer or a stop of its own. READ_AGAIN if it
 * has to be watched before a stop; the trace is then the best that there is without. */
enum reading read_running(struct thread_reader *reader, struct live_thread *thread);
