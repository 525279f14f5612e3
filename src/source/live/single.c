/* Copies each thread of a process once, and then looks up the names and the values. */
#include "single.h"

#include "../detailed_stack.h"
#include "durations.h"
#include "hstack/base/cleanup.h"
#include "hstack/os/live_space.h"

enum { MOST_CHANGES_OF_STATE = 50, BATCH_SIZE = 512 << 10 };

/* A few values are not worth a long stop, and a second copy of such a stack. */
enum { DEEPEST_STOP_FOR_VALUES = 100000 };

/* A thread that is too young to be judged, and those that are watched with it, are waited for this long. */
#define LONGEST_DELAY (100 * MILLISECOND)

struct copied_thread {
    struct live_thread *thread;
    struct saved_snapshot saved;
};

/* Threads are copied before any name is looked up, so that their stacks are of nearly one moment. */
struct batch {
    struct peer_finder *peers;
    VECTOR(struct copied_thread) copies;
    size_t size;
    VECTOR(uint32_t) threads_by_trace; /* of all batches so far */
};

typedef VECTOR(struct live_thread *) thread_list;

static enum reading read_once(struct thread_reader *reader, struct live_thread *thread)
{
    reader->wait_left = SINGLE_WAIT;
    for (int change = 0; change < MOST_CHANGES_OF_STATE; change++) {
        enum reading reading = proc_files_progress(&thread->proc, &thread->progress)
                                   ? read_asleep(reader, thread, false)
                                   : READ_GONE;
        if (reading == READ_RUNNING)
            reading = read_running(reader, thread);
        if (reading != READ_ASLEEP)
            return reading;
    }
    thread->trace = reader_empty_trace(reader, TRACE_NOT_STOPPED);
    return READ_DONE;
}

static void add_detail(const struct thread_reader *reader, struct copied_thread *copy)
{
    detailed_stack_build(copy->thread->thread, copy->thread->process->map, copy->saved.snapshot,
                         &copy->saved.walk, reader->options->detail);
}

static struct saved_snapshot take_saved(struct thread_reader *reader)
{
    struct saved_snapshot saved = reader->saved;
    reader->saved = (struct saved_snapshot){0};
    return saved;
}

/* One more reading, with a stop if the thread's call cannot tell. A pool of threads is never woken for this.
 */
static void complete_values(struct thread_reader *reader, const struct batch *batch,
                            struct copied_thread *copy)
{
    struct live_thread *thread = copy->thread;
    const struct walk *walk = &copy->saved.walk;
    if (!reader->options->detail.arguments || !thread->is_asleep || !walk->frames.count ||
        walk->frames.count > DEEPEST_STOP_FOR_VALUES ||
        batch->threads_by_trace.items[thread->trace->id] > 1 ||
        !sleeper_keeps_deadline(thread->proc.task, copy->saved.snapshot) ||
        !detail_lacks_register(copy->saved.snapshot->arch, walk->frames.items, walk->states))
        return;
    reader->wait_left = SINGLE_WAIT;
    if (read_asleep(reader, thread, true) == READ_DONE) {
        saved_snapshot_free(&copy->saved);
        copy->saved = take_saved(reader);
    }
    thread->is_asleep = true;
}

static void finish_batch(struct thread_reader *reader, struct batch *batch)
{
    do
        VECTOR_PUSH(&batch->threads_by_trace, 0);
    while (batch->threads_by_trace.count < reader->profile->traces.count);
    VECTOR(const struct trace *) new_traces = {0};
    VECTOR_FOR_EACH (copy, &batch->copies)
        if (batch->threads_by_trace.items[copy->thread->trace->id]++ == 0)
            VECTOR_PUSH(&new_traces, copy->thread->trace);
    trace_details_prepare(new_traces.items, new_traces.count);
    VECTOR_FREE(&new_traces);

    /* These need no DWARF of libc's, which is still being decompressed. */
    VECTOR_FOR_EACH (copy, &batch->copies) {
        complete_values(reader, batch, copy);
        peers_add(batch->peers, copy->thread);
    }
    VECTOR_FOR_EACH (copy, &batch->copies) {
        struct live_thread *thread = copy->thread;
        add_detail(reader, copy);
        saved_snapshot_free(&copy->saved);
        struct tally_key key = {thread->thread, thread->trace, thread->is_asleep ? thread->wait : NULL,
                                thread->is_asleep ? STATE_WAITING : STATE_RUNNING};
        profile_add_sample(reader->profile, key, 0, reader->options->interval);
    }
    VECTOR_FREE(&batch->copies);
    batch->size = 0;
}

/* Without `unjudged`, a thread that has yet to be judged safe to stop is taken as it is. */
static void copy_thread(struct thread_reader *reader, struct live_thread *thread, struct batch *batch,
                        thread_list *unjudged)
{
    proc_files_keep(&thread->proc, PROC_SYSCALL);
    enum reading reading = read_once(reader, thread);
    proc_files_close(&thread->proc);
    if (reading == READ_AGAIN && unjudged) {
        VECTOR_PUSH(unjudged, thread);
    } else if (reading == READ_DONE || reading == READ_AGAIN) {
        const struct saved_snapshot *saved = &reader->saved;
        batch->size +=
            snapshot_clone_size(saved->snapshot) + saved->walk.frames.count * sizeof(struct frame_state);
        VECTOR_PUSH(&batch->copies, (struct copied_thread){thread, take_saved(reader)});
    } else {
        live_thread_end(thread, reading == READ_REFUSED, clock_now());
    }
    if (batch->size > BATCH_SIZE)
        finish_batch(reader, batch);
}

static void watch(struct thread_reader *reader, const thread_list *threads)
{
    bool is_needed = threads->count;
    for (uint64_t end = clock_now() + LONGEST_DELAY; is_needed && clock_now() < end;) {
        is_needed = false;
        VECTOR_FOR_EACH (item, threads) {
            struct live_thread *thread = *item;
            proc_files_keep(&thread->proc, PROC_FILE_COUNT);
            stop_risk_watch(&thread->risk, &thread->proc, live_space_arch(thread->process->space));
            is_needed |= reader_stop_safety(reader, thread) < SAFETY_HARMFUL;
        }
        clock_sleep_until(clock_now() + WATCH_PAUSE_NS);
    }
}

void single_take(struct thread_reader *reader, struct peer_finder *peers, struct live_process *process)
{
    struct batch batch = {peers};
    thread_list unjudged = {0};
    VECTOR_FOR_EACH (thread, &process->threads)
        copy_thread(reader, *thread, &batch, &unjudged);
    watch(reader, &unjudged);
    VECTOR_FOR_EACH (thread, &unjudged)
        copy_thread(reader, *thread, &batch, NULL);
    finish_batch(reader, &batch);
    VECTOR_FREE(&batch.threads_by_trace);
    VECTOR_FREE(&unjudged);
}
