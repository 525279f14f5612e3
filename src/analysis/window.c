/* Builds the profile of one interval by subtracting the figures at its start. */
#include "hstack/analysis/window.h"

struct thread_baseline {
    struct usage usage;
    struct event_count *counts;
    bool gone;           /* it ended in an earlier window */
    struct thread *copy; /* in the current window, or NULL */
};

struct tally_baseline {
    uint64_t count, weight;
    double weight_squares;
};

/* The baselines hold the whole's figures as of the last call, by id. */
struct window {
    const struct profile *whole;
    struct profile part;
    struct run_facts run;
    struct usage total;
    VECTOR(struct event_count) event_totals;
    VECTOR(struct thread_baseline) threads;
    VECTOR(struct tally_baseline) tallies;
};

struct window *window_new(const struct profile *whole)
{
    return NEW(struct window, .whole = whole);
}

static void free_part(struct profile *part)
{
    VECTOR_FOR_EACH (thread, &part->threads) {
        free((*thread)->counts);
        free(*thread);
    }
    VECTOR_FOR_EACH (tally, &part->tallies)
        free(*tally);
    VECTOR_FREE(&part->processes);
    VECTOR_FREE(&part->deadlocks);
    VECTOR_FREE(&part->threads);
    VECTOR_FREE(&part->tallies);
    VECTOR_FREE(&part->events);
}

void window_free(struct window *window)
{
    if (!window)
        return;
    free_part(&window->part);
    VECTOR_FOR_EACH (baseline, &window->threads)
        free(baseline->counts);
    VECTOR_FREE(&window->threads);
    VECTOR_FREE(&window->tallies);
    VECTOR_FREE(&window->event_totals);
    free(window);
}

static struct run_facts run_since(struct run_facts run, const struct run_facts *before)
{
    run.started_at += before->duration;
    run.duration -= MIN(run.duration, before->duration);
    run.ticks -= before->ticks;
    run.missed_ticks -= before->missed_ticks;
    run.total_lateness -= before->total_lateness;
    run.timer_reads -= before->timer_reads;
    run.ptrace_reads -= before->ptrace_reads;
    run.total_hold -= before->total_hold;
    run.lost_samples -= before->lost_samples;
    run.children_cpu_ns -= MIN(run.children_cpu_ns, before->children_cpu_ns);
    return run;
}

static void advance_totals(struct window *window)
{
    const struct profile *whole = window->whole;
    window->part.run = run_since(whole->run, &window->run);
    window->run = whole->run;
    window->part.total = usage_since(&whole->total, &window->total);
    window->total = whole->total;

    for (size_t i = 0; i < whole->events.count; i++) {
        if (i == window->event_totals.count)
            VECTOR_PUSH(&window->event_totals, (struct event_count){0});
        struct event *event = VECTOR_PUSH(&window->part.events, whole->events.items[i]);
        event->total = event_count_since(&event->total, &window->event_totals.items[i]);
        window->event_totals.items[i] = whole->events.items[i].total;
    }
}

static void advance_thread(struct window *window, const struct thread *thread,
                           struct thread_baseline *baseline)
{
    struct thread *copy = baseline->copy = xmemdup(thread, sizeof *thread, sizeof *thread);
    copy->id = window->part.threads.count;
    copy->latest = NULL;
    copy->usage = usage_since(&thread->usage, &baseline->usage);
    baseline->usage = thread->usage;
    baseline->gone = thread->ended;
    VECTOR_PUSH(&window->part.threads, copy);

    size_t event_count = window->whole->events.count;
    if (!thread->counts)
        return;
    if (!baseline->counts)
        baseline->counts = xcalloc(event_count, sizeof *baseline->counts);
    copy->counts = xcalloc(event_count, sizeof *copy->counts);
    for (size_t i = 0; i < event_count; i++) {
        copy->counts[i] = event_count_since(&thread->counts[i], &baseline->counts[i]);
        baseline->counts[i] = thread->counts[i];
    }
}

static void advance_tally(struct window *window, const struct tally *tally, struct tally_baseline *baseline)
{
    struct thread *thread = window->threads.items[tally->key.thread->id].copy;
    if (!thread || tally->count == baseline->count)
        return;
    struct tally *copy =
        NEW(struct tally, .key = tally->key, .id = window->part.tallies.count,
            .count = tally->count - baseline->count, .weight = tally->weight - baseline->weight,
            .weight_squares = tally->weight_squares - baseline->weight_squares);
    copy->key.thread = thread;
    if (tally->key.thread->latest == tally)
        thread->latest = copy;
    *baseline = (struct tally_baseline){tally->count, tally->weight, tally->weight_squares};
    VECTOR_PUSH(&window->part.tallies, copy);
}

/* A deadlock across processes also ends when a member outside the selection is killed. */
static bool has_ended_member(const struct deadlock *deadlock)
{
    VECTOR_FOR_EACH (member, &deadlock->members) {
        const struct thread *thread = (*member)->key.thread;
        if (thread->ended || (!(*member)->key.wait->owner && thread->latest &&
                              thread->latest->key.trace != (*member)->key.trace))
            return true;
    }
    return false;
}

const struct profile *window_advance(struct window *window)
{
    const struct profile *whole = window->whole;
    free_part(&window->part);
    window->part = (struct profile){
        .modules = whole->modules,
        .sites = whole->sites,
        .traces = whole->traces,
        .waits = whole->waits,
        .notes = whole->notes,
    };
    /* Copies, as --top redraws from these two lists while the whole grows. */
    VECTOR_FOR_EACH (process, &whole->processes)
        VECTOR_PUSH(&window->part.processes, *process);
    VECTOR_FOR_EACH (deadlock, &whole->deadlocks)
        if (!has_ended_member(deadlock))
            VECTOR_PUSH(&window->part.deadlocks, *deadlock);
    advance_totals(window);

    for (size_t i = 0; i < whole->threads.count; i++) {
        if (i == window->threads.count)
            VECTOR_PUSH(&window->threads, (struct thread_baseline){0});
        struct thread_baseline *baseline = &window->threads.items[i];
        baseline->copy = NULL;
        if (!baseline->gone)
            advance_thread(window, whole->threads.items[i], baseline);
    }
    for (size_t i = 0; i < whole->tallies.count; i++) {
        if (i == window->tallies.count)
            VECTOR_PUSH(&window->tallies, (struct tally_baseline){0});
        advance_tally(window, whole->tallies.items[i], &window->tallies.items[i]);
    }
    return &window->part;
}
