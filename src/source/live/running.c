/* Reads a running thread at once, for a single snapshot or as the owner of a lock. */
#include "durations.h"
#include "hstack/capture/timer.h"
#include "thread_reader.h"

/* A timer for user code that stays silent for this much CPU time will not find any. */
#define LONGEST_SILENCE (10 * MILLISECOND)
#define TIMER_PAUSE (100 * MICROSECOND)

/* On a crowded CPU, most visits displace some other thread. */
enum { MOST_VISITS = 500, MOST_VISITS_IN_A_TICK = 2 };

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

/* Reads an interpreter's thread while a helper has its CPU: a stop from another CPU tends to land in its next
 * system call. Without `stops`, only the frames in the heap are copied. */
static enum reading read_displaced(struct thread_reader *reader, struct live_thread *thread, bool stops)
{
    int visits = reader->options->single ? MOST_VISITS : MOST_VISITS_IN_A_TICK;
    while (visits-- && reader->wait_left && live_thread_stat(thread)) {
        if (thread->stat.state != 'R')
            return READ_ASLEEP;
        struct stop_candidate candidate = {thread->proc.task,       thread->plan,
                                           thread->stack,           &thread->process->space->maps,
                                           .may_be_late = true,     .heap = live_thread_heap_plan(thread),
                                           .is_not_stopped = !stops};
        if (!candidate.heap)
            break;
        uint64_t start = clock_now();
        struct stop_request request = {thread->stat.cpu, start + TIMER_PAUSE, &candidate, 1,
                                       .may_harm = reader->options->may_harm};
        const struct stop_result *result =
            ptrace_helpers_stop(reader->helpers, &request, start + reader->wait_left);
        reader_note_wait(reader, start);
        if (reader_note_stop(reader, thread, result) == READ_DONE &&
            reader_unwind(reader, thread, &result->snapshot)) {
            thread->trace = reader_trace(reader, &result->snapshot);
            return stops ? READ_DONE : READ_AGAIN;
        }
        if (result->repair == REPAIR_IMPOSSIBLE || (stops && thread->is_traced))
            break;
    }
    return READ_AGAIN;
}

/* One snapshot does not count for a share, so any stop will do for it. */
static enum reading read_interpreter(struct thread_reader *reader, struct live_thread *thread, bool may_stop)
{
    bool can_displace = live_thread_can_be_displaced(thread);
    if (may_stop && (reader->options->single || !can_displace)) {
        enum reading reading = read_by_stop(reader, thread);
        if (reading != READ_AGAIN || !thread->is_traced)
            return reading;
        may_stop = false;
    }
    return can_displace ? read_displaced(reader, thread, may_stop) : READ_AGAIN;
}

static enum reading read_native(struct thread_reader *reader, struct live_thread *thread, bool may_stop,
                                enum stop_safety safety)
{
    /* The first timer takes milliseconds to open, and its copy lacks the floating-point registers. */
    bool stops_first = may_stop && reader->options->single && safety == SAFETY_CERTAIN;
    enum reading reading = stops_first ? read_by_stop(reader, thread) : READ_AGAIN;
    if (reading == READ_AGAIN && reader->options->method != METHOD_PTRACE)
        reading = read_by_timer(reader, thread);
    if (reading == READ_AGAIN && may_stop && !stops_first)
        reading = read_by_stop(reader, thread);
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

    enum reading reading = options->method != METHOD_TIMER && live_thread_heap_plan(thread)
                               ? read_interpreter(reader, thread, may_stop)
                               : read_native(reader, thread, may_stop, safety);
    if (reading != READ_AGAIN && reading != READ_TIMED_OUT)
        return reading;

    if (!thread->trace)
        thread->trace = reader_empty_trace(reader, thread->is_traced      ? TRACE_TRACED
                                                   : stop_is_safe(safety) ? TRACE_NOT_STOPPED
                                                                          : TRACE_STOP_WOULD_HARM);
    return options->method != METHOD_TIMER && safety < SAFETY_HARMFUL ? READ_AGAIN : READ_DONE;
}
