/* The observer of --when: forgets old samples, forks to write each capture, and hands over to a successor. */
#include "watcher.h"

#include "../live_run.h"
#include "../message.h"
#include "capture_file.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/os/procfs.h"

#include <errno.h>
#include <sys/wait.h>

/* Samples are booked up to this long after their time. */
#define BOOKING_LAG (200 * MILLISECOND)
/* A thread's idle wait is learned from at least this much of its past. */
#define LEARNING_TIME (2 * SECOND)
#define HOUSEKEEPING_INTERVAL (SECOND / 2)

enum {
    LEAST_KEPT_RUNS = 256, /* of a live thread, however old: it may wake only once a minute */
    LEAST_GROWTH = 1 << 20,
    GROWTH_SHARE = 16,     /* a watcher is replaced once it has grown by this fraction */
    SETTLING_OVERLAPS = 2, /* its growth counts from this age on */
    LEAST_OVERLAPS = 5,    /* its shortest life, so that two watchers seldom run at once */
};

struct watcher {
    struct run_observer base;
    const struct options *options;
    struct profile *profile;
    struct watch_state *state;
    unsigned generation;

    struct trigger_tester tester;
    struct trigger pending; /* its capture waits for the samples after it */
    pid_t writer;
    bool has_failed;
    uint64_t housekept_at, settled_size;
};

/* How long a successor runs before it has all that a capture needs. */
static uint64_t overlap_of(const struct watch_options *watch)
{
    const struct condition *stall = &watch->conditions[WHEN_STALL];
    return watch->before + (stall->text ? stall->length + LEARNING_TIME : SECOND / 2);
}

/* A long stall is captured from before its start. */
static struct time_range range_of_capture(const struct watcher *watcher)
{
    const struct watch_options *watch = &watcher->options->watch;
    const struct trigger *trigger = &watcher->pending;
    uint64_t interval = watcher->profile->run.interval;
    uint64_t lead = MAX(watch->before, trigger->time - trigger->start + watch->before / 2);
    uint64_t from = trigger->time - MIN(trigger->time, lead);
    return (struct time_range){from - from % interval, trigger->time + watch->after};
}

static bool is_active(const struct watcher *watcher)
{
    return watcher->state->active == watcher->generation;
}

static bool has_all_captures(const struct watcher *watcher, uint64_t under_way)
{
    uint64_t wanted = watcher->options->watch.captures;
    return wanted && watcher->state->captures + under_way >= wanted;
}

static void collect_writer(struct watcher *watcher, int flags)
{
    int status = 0;
    if (!watcher->writer || TEMP_FAILURE_RETRY(waitpid(watcher->writer, &status, flags)) == 0)
        return;
    watcher->writer = 0;
    watcher->state->captures += status == 0;
    if (WIFSIGNALED(status))
        message("a capture is lost: its writer got signal %d", WTERMSIG(status));
    /* A full disk may get room again, but a reader that has left does not come back. */
    watcher->has_failed |= status && !watcher->options->output;
    if (!has_all_captures(watcher, 0))
        watcher->has_failed |= message_error(capture_file_check(watcher->options));
}

/* The child looks up the names, so sampling goes on meanwhile, and the watcher keeps no symbols. */
static void start_writer(struct watcher *watcher)
{
    struct run_facts *run = &watcher->profile->run;
    struct time_range range = range_of_capture(watcher);
    range.to = MIN(range.to, run->duration);
    watcher->writer = fork();
    if (watcher->writer == 0) {
        run->trigger = text_intern(watcher->pending.text);
        run->triggered_at = MIN(watcher->pending.time, range.to);
        /* The wall clock may have been set since the start. */
        run->started_at = clock_read(CLOCK_REALTIME) - (clock_now() - watcher->tester.started_at);
        _exit(capture_file_write(watcher->options, watcher->profile, range) ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    if (watcher->writer < 0)
        message_error(error_from_errno("the capture for %s is lost", watcher->pending.text));
    watcher->writer = MAX(watcher->writer, 0);
    free(TAKE(watcher->pending.text));
}

static void test_conditions(struct watcher *watcher, bool is_last)
{
    struct trigger trigger = triggers_test(&watcher->tester, is_last);
    if (!trigger.text)
        return;
    if (watcher->pending.text && !watcher->writer)
        start_writer(watcher);
    if (watcher->pending.text || has_all_captures(watcher, watcher->writer != 0)) {
        free(trigger.text);
        return;
    }
    watcher->pending = trigger;
    watcher->state->incidents.captured_until = watcher->tester.started_at + range_of_capture(watcher).to;
}

static void forget_old_samples(struct watcher *watcher)
{
    struct profile *profile = watcher->profile;
    uint64_t now = profile->run.duration, kept = overlap_of(&watcher->options->watch) + OLDEST_STALL;
    uint64_t oldest =
        MIN(now - MIN(now, kept), watcher->pending.text ? range_of_capture(watcher).from : NEVER);
    VECTOR_FOR_EACH (thread, &profile->threads)
        profile->timeline_runs -=
            timeline_forget(&(*thread)->timeline, oldest, (*thread)->ended ? 0 : LEAST_KEPT_RUNS);
}

static void hand_id(struct handed_ids *ids, pid_t id)
{
    if (ids->count < MOST_HANDED_IDS)
        ids->items[ids->count++] = id;
}

static bool is_listed(const pid_t *ids, size_t count, pid_t id)
{
    for (size_t i = 0; i < count; i++)
        if (ids[i] == id)
            return true;
    return false;
}

/* The ids that the user gave may have been reused, and a descendant may have lost its parent. */
static void hand_over_selection(struct watcher *watcher)
{
    const struct selection *selection = &watcher->options->selection;
    struct watch_state *state = watcher->state;
    AUTO_FREE bool *is_handed = xcalloc(watcher->profile->processes.count, sizeof *is_handed);
    state->pids.count = state->tids.count = 0;
    VECTOR_FOR_EACH (item, &watcher->profile->threads) {
        const struct thread *thread = *item;
        const struct process *process = thread->process;
        if (thread->ended || thread_is_ended_tasks(thread))
            continue;
        if (is_listed(selection->tids.items, selection->tids.count, thread->tid))
            hand_id(&state->tids, thread->tid);
        if (thread->tid != process->pid &&
            is_listed(selection->pids.items, selection->pids.count, thread->tid)) {
            hand_id(&state->pids, thread->tid);
        } else if (!is_handed[process->id] &&
                   (selection->children ||
                    is_listed(selection->pids.items, selection->pids.count, process->pid))) {
            is_handed[process->id] = true;
            hand_id(&state->pids, process->pid);
        }
    }
}

static uint64_t resident_size(void)
{
    char text[128] = "";
    procfs_read((struct task_id){getpid(), getpid()}, "statm", text, sizeof text);
    return strtoull(text + strcspn(text, " "), NULL, 10) * (uint64_t)getpagesize();
}

static bool has_ended_id(const struct selection *selection)
{
    VECTOR_FOR_EACH (pid, &selection->pids)
        if (kill(*pid, 0) && errno == ESRCH)
            return true;
    return false;
}

static void consider_successor(struct watcher *watcher)
{
    uint64_t age = watcher->profile->run.duration, overlap = overlap_of(&watcher->options->watch);
    if (age < SETTLING_OVERLAPS * overlap || watcher->state->wanted != watcher->generation)
        return;
    uint64_t size = resident_size(), settled = watcher->settled_size = watcher->settled_size ?: size;
    if (age < LEAST_OVERLAPS * overlap)
        return;
    /* An id that stays selected after its process has ended could be given to another. */
    if (size >= settled + MAX(LEAST_GROWTH, settled / GROWTH_SHARE) ||
        has_ended_id(&watcher->options->selection)) {
        hand_over_selection(watcher);
        watcher->state->wanted = watcher->generation + 1;
    }
}

static struct error *start(struct run_observer *base, struct live_run *run)
{
    struct watcher *watcher = CONTAINER_OF(base, struct watcher, base);
    watcher->tester = (struct trigger_tester){&watcher->options->watch, run->profile,
                                              &watcher->state->incidents, run->started_at};
    triggers_prepare(&watcher->tester);
    if (!atomic_exchange(&watcher->state->has_begun, true) && !watcher->options->quiet)
        message("watching %zu thread%s", profile_thread_count(run->profile),
                plural(profile_thread_count(run->profile)));
    base->due_at = run->started_at + TRIGGER_INTERVAL;
    return NULL;
}

/* False once the watcher has nothing more to do. */
static bool serve(struct watcher *watcher)
{
    struct watch_state *state = watcher->state;
    collect_writer(watcher, WNOHANG);
    test_conditions(watcher, false);
    if (watcher->pending.text && !watcher->writer &&
        watcher->profile->run.duration >= range_of_capture(watcher).to + BOOKING_LAG)
        start_writer(watcher);
    if (watcher->has_failed || has_all_captures(watcher, 0))
        return false;
    if (state->ready > watcher->generation && !watcher->pending.text && !watcher->writer)
        state->active = watcher->generation + 1;
    return is_active(watcher);
}

static struct error *update(struct run_observer *base, struct live_run *run)
{
    struct watcher *watcher = CONTAINER_OF(base, struct watcher, base);
    uint64_t age = run->profile->run.duration;
    base->due_at = clock_now() + TRIGGER_INTERVAL;
    if (run->profile->timelines_end_at)
        return error_new(ENOMEM, "too many snapshots to keep. Give a shorter --before, or a longer -i.");
    if (is_active(watcher)) {
        run->is_over |= !serve(watcher);
    } else {
        triggers_prepare(&watcher->tester);
        if (age >= overlap_of(&watcher->options->watch))
            watcher->state->ready = watcher->generation;
    }
    run->is_over |= clock_now() >= watcher->state->deadline;
    if (age - watcher->housekept_at >= HOUSEKEEPING_INTERVAL) {
        watcher->housekept_at = age;
        forget_old_samples(watcher);
        if (is_active(watcher))
            consider_successor(watcher);
    }
    return NULL;
}

/* A capture that is under way gets the samples that there are. */
static void finish_captures(struct watcher *watcher)
{
    collect_writer(watcher, 0);
    if (!watcher->has_failed)
        test_conditions(watcher, true);
    collect_writer(watcher, 0);
    if (watcher->pending.text && !watcher->has_failed)
        start_writer(watcher);
    collect_writer(watcher, 0);
}

/* The lists are copied, as the shared ones change again at the next handover. */
static void inherit_selection(struct selection *selection, const struct watch_state *state)
{
    selection->pids.count = selection->tids.count = 0;
    for (size_t i = 0; i < state->pids.count; i++)
        VECTOR_PUSH(&selection->pids, state->pids.items[i]);
    for (size_t i = 0; i < state->tids.count; i++)
        VECTOR_PUSH(&selection->tids, state->tids.items[i]);
    selection->is_inherited = true;
}

int watcher_run(const struct options *given, struct watch_state *state, unsigned generation)
{
    struct options options = *given;
    options.command = NULL;
    options.duration = 0;
    if (generation)
        inherit_selection(&options.selection, state);
    struct profile *profile = profile_new();
    profile->keeps_timelines = true;
    struct watcher watcher = {{start, update}, &options, profile, state, generation};
    struct run_outcome outcome =
        live_run(&options, profile, image_store_new(profile, &options.debug), &watcher.base);
    if (outcome.started && is_active(&watcher))
        finish_captures(&watcher);
    trigger_tester_free(&watcher.tester);
    return outcome.observer_failed || watcher.has_failed ? EXIT_UNREAD : outcome.status;
}
