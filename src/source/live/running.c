/* Reads a running thread at once, for a single snapshot or as the owner of a lock. */
#include "durations.h"
#include "hstack/capture/timer.h"
#include "thread_reader.h"

/* A timer for user code that stays silent for this much CPU time will not find any. */
#define LONGEST_SILENCE (10 * MILLISECOND)
#define TIMER_PAUSE (100 * MICROSECOND)

/* READ_AGAIN if no sample came. */
static enum reading await_sample(struct thread_reader *reader, struct live_thread *thread,
                                 struct timer *timer, struct snapshot *snapshot)
{
    uint64_t deadline = clock_now() + reader->wait_left;
    struct schedstat start = {0}, now;
    proc_files_progress(&thread->proc, &start);
    for (struct schedstat before = start;; before = now) {
        clock_sleep_until(clock_now() + TIMER_PAUSE);
        if (timer_take(timer, snapshot))
            return READ_DONE;
        if (!proc_files_progress(&thread->proc, &now))
            return READ_GONE;
        if (progress_equal(&before, &now) && !proc_files_is_awake(&thread->proc))
            return READ_ASLEEP;
        if (clock_now() > deadline || now.cpu_ns - start.cpu_ns > LONGEST_SILENCE)
            return READ_AGAIN;
    }
}

/* READ_AGAIN if a stop would do better. */
static enum reading read_by_timer(struct thread_reader *reader, struct live_thread *thread)
{
    code_map_catch_up(thread->process->map);
    struct timer *timer = timer_open(thread->proc.task.tid);
    struct snapshot snapshot;
    uint64_t start = clock_now();
    enum reading reading = timer ? await_sample(reader, thread, timer, &snapshot) : READ_AGAIN;
    reader_note_wait(reader, start);
    if (reading == READ_DONE) {
        /* The kernel's copy also ends at the first page that the thread has never touched. */
        if (!reader_unwind(reader, thread, &snapshot) || reader->walk.end == TRACE_COPY_ENDED)
            reading = READ_AGAIN;
        live_thread_note_depth(thread, reader->walk.end == TRACE_COPY_ENDED);
        thread->trace = reader_trace(reader, &snapshot);
        reader->profile->run.timer_reads++;
    }
    timer_close(timer);
    return reading;
}

static enum reading read_by_stop(struct thread_reader *reader, struct live_thread *thread)
{
    const struct snapshot *snapshot;
    enum reading reading = reader_stop(reader, thread, NULL, &snapshot);
    if (reading == READ_DONE)
        thread->trace = reader_trace(reader, snapshot);
    return reading;
}

enum reading read_running(struct thread_reader *reader, struct live_thread *thread)
{
    const struct sampler_options *options = reader->options;
    thread->is_asleep = false;
    thread->trace = NULL;
    if (!live_thread_stat(thread))
        return READ_GONE;
    enum stop_safety safety = reader_stop_safety(reader, thread);
    bool may_stop = options->method != METHOD_TIMER && !thread->is_traced && stop_is_safe(safety);

    /* The first timer takes milliseconds to open, and its copy lacks the floating-point registers. */
    bool stops_first = may_stop && options->single && safety == SAFETY_CERTAIN;
    enum reading reading = stops_first ? read_by_stop(reader, thread) : READ_AGAIN;
    if (reading == READ_AGAIN && options->method != METHOD_PTRACE)
        reading = read_by_timer(reader, thread);
    if (reading == READ_AGAIN && may_stop && !stops_first)
        reading = read_by_stop(reader, thread);
    if (reading != READ_AGAIN && reading != READ_TIMED_OUT)
        return reading;

    if (!thread->trace)
        thread->trace = reader_empty_trace(reader, thread->is_traced      ? TRACE_TRACED
                                                   : stop_is_safe(safety) ? TRACE_NOT_STOPPED
                                                                          : TRACE_STOP_WOULD_HARM);
    return options->method != METHOD_TIMER && safety < SAFETY_HARMFUL ? READ_AGAIN : READ_DONE;
}
