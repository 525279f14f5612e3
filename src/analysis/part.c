/* Copies the samples of a range of time, and all that they refer to, into another profile. */
#include "hstack/analysis/part.h"

#include "hstack/analysis/amount.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/table.h"
#include "hstack/symbolize/resolve.h"

#include <inttypes.h>

struct copied_object {
    const void *key; /* the original */
    void *copy;
};

struct part_copier {
    struct profile *part;
    TABLE(struct copied_object) copies;
};

static void *known_copy(struct part_copier *copier, const void *original)
{
    const struct copied_object *known = TABLE_FIND(&copier->copies, original);
    return known ? known->copy : NULL;
}

static void *keep_copy(struct part_copier *copier, const void *original, const void *copy)
{
    return TABLE_ROW(&copier->copies, original)->copy = (void *)copy;
}

static struct process *copy_process(struct part_copier *copier, const struct process *process)
{
    struct process *copy = known_copy(copier, process);
    if (copy)
        return copy;
    copy = profile_add_process(copier->part, process->pid, process->name);
    copy->title = process->title;
    copy->command_line = process->command_line;
    return keep_copy(copier, process, copy);
}

static struct thread *copy_thread(struct part_copier *copier, const struct thread *thread)
{
    struct thread *copy = known_copy(copier, thread);
    if (copy)
        return copy;
    copy = profile_add_thread(copier->part, copy_process(copier, thread->process), thread->tid, thread->name);
    copy->number = thread->number;
    return keep_copy(copier, thread, copy);
}

/* The copy borrows the image and the root. */
static struct module *copy_module(struct part_copier *copier, const struct module *module)
{
    struct module *copy = known_copy(copier, module);
    if (copy)
        return copy;
    copy = profile_add_module(copier->part, module->kind, module->path);
    uint32_t id = copy->id;
    *copy = *module;
    copy->id = id;
    memset(&copy->sites, 0, sizeof copy->sites);
    return keep_copy(copier, module, copy);
}

/* Names are looked up in the whole, which keeps the tables that this opens. */
static struct site *copy_site(struct part_copier *copier, struct site *site)
{
    struct site *copy = known_copy(copier, site);
    if (copy)
        return copy;
    site_resolve(site);
    struct module *module = copy_module(copier, site->module);
    module->problem = site->module->problem;
    copy = profile_site(copier->part, module, site->address);
    if (copy->location_count)
        copy = site_replace(copier->part, copy);
    size_t size = site->location_count * sizeof *site->locations;
    copy->locations = xmemdup(site->locations, size, size);
    copy->location_count = site->location_count;
    copy->function_start = site->function_start;
    return keep_copy(copier, site, copy);
}

static const struct trace *copy_trace(struct part_copier *copier, const struct trace *trace)
{
    const struct trace *copy = trace ? known_copy(copier, trace) : NULL;
    if (copy || !trace)
        return copy;
    AUTO_FREE struct frame *frames = xcalloc(trace->depth, sizeof *frames);
    for (uint32_t i = 0; i < trace->depth; i++)
        frames[i] = (struct frame){trace->frames[i].pc, copy_site(copier, trace->frames[i].site)};
    return keep_copy(copier, trace, profile_trace(copier->part, frames, trace->depth, trace->end));
}

static const struct peer_list *copy_peers(struct part_copier *copier, const struct peer_list *peers)
{
    return peers ? profile_peers(copier->part, peers->items, peers->count) : NULL;
}

static const struct wait *copy_wait(struct part_copier *copier, const struct wait *wait)
{
    if (!wait)
        return NULL;
    struct wait copy = *wait;
    copy.owner = wait->owner ? copy_thread(copier, wait->owner) : NULL;
    copy.owner_trace = copy_trace(copier, wait->owner_trace);
    copy.peers = copy_peers(copier, wait->peers);
    return profile_wait(copier->part, &copy);
}

static const struct tally *copy_tally(struct part_copier *copier, const struct tally *tally)
{
    const struct tally *copy = known_copy(copier, tally);
    if (copy)
        return copy;
    struct tally_key key = tally->key;
    key.thread = copy_thread(copier, key.thread);
    key.trace = copy_trace(copier, key.trace);
    key.wait = copy_wait(copier, key.wait);
    return keep_copy(copier, tally, profile_tally(copier->part, key));
}

/* The counts of reads and stops stay those of the whole. */
static struct run_facts facts_of_part(const struct run_facts *whole, struct time_range range)
{
    struct run_facts run = *whole;
    run.started_at += run.started_at ? range.from : 0;
    run.duration = range.to - range.from;
    if (run.interval && run.ticks)
        run.ticks =
            (range.to + run.interval - 1) / run.interval - (range.from + run.interval - 1) / run.interval;
    run.missed_ticks = run.total_lateness = run.longest_lateness = 0;
    run.children_cpu_ns = 0;
    if (run.triggered_at < range.from || run.triggered_at > range.to)
        run.trigger = NULL;
    run.triggered_at = run.trigger ? run.triggered_at - range.from : 0;
    return run;
}

static void add_usage(struct usage *usage, const struct run_facts *run, const struct sample_run *sample)
{
    *usage = (struct usage){.known = true,
                            .from_samples = true,
                            .queued_known = !run->sampled_event,
                            .wall_ns = run->duration,
                            .cpu_ns = usage->cpu_ns,
                            .queued_ns = usage->queued_ns};
    usage->cpu_ns += sample->tally->key.state == STATE_RUNNING ? sample->weight : 0;
    usage->queued_ns += sample->tally->key.state == STATE_RUNNABLE ? sample->weight : 0;
}

/* The samples of one thread that have yet to be added. */
struct pending_samples {
    struct sample_run *next, *end;
};

static bool comes_first(const struct pending_samples *a, const struct pending_samples *b)
{
    return a->next->time != b->next->time ? a->next->time < b->next->time : a->next < b->next;
}

static void sift_down(struct pending_samples *heap, size_t count, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && comes_first(&heap[child + 1], &heap[child]);
        if (!comes_first(&heap[child], &heap[at]))
            return;
        struct pending_samples parent = heap[at];
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

static void add_sample(struct part_copier *copier, const struct sample_run *sample)
{
    struct profile *part = copier->part;
    struct tally_key key = copy_tally(copier, sample->tally)->key;
    profile_add_linked_sample(part, key, sample->time - part->start_in_whole, sample->weight, sample->link);
    if (!part->run.sampled_event || event_weighs_time(part->run.sampled_event)) {
        add_usage(&key.thread->usage, &part->run, sample);
        add_usage(&part->total, &part->run, sample);
    }
}

/* Merges the threads' runs by time. It uses them up. */
static void add_samples(struct part_copier *copier, sample_runs *runs)
{
    VECTOR(struct pending_samples) heap = {0};
    VECTOR_FOR_EACH (run, runs) {
        if (!heap.count || run->tally->key.thread != run[-1].tally->key.thread) {
            copy_thread(copier, run->tally->key.thread);
            VECTOR_PUSH(&heap, (struct pending_samples){run, run});
        }
        heap.items[heap.count - 1].end++;
    }
    for (size_t at = heap.count / 2; at-- > 0;)
        sift_down(heap.items, heap.count, at);
    while (heap.count) {
        struct sample_run *sample = heap.items->next;
        add_sample(copier, sample);
        sample->time += sample->weight;
        if (--sample->count == 0 && ++heap.items->next == heap.items->end)
            heap.items[0] = heap.items[--heap.count];
        sift_down(heap.items, heap.count, 0);
    }
    VECTOR_FREE(&heap);
}

/* A deadlock belongs to the part if every member ends the part in its wait. */
static void copy_deadlock(struct part_copier *copier, const struct deadlock *deadlock)
{
    struct deadlock copy = {0};
    VECTOR_FOR_EACH (member, &deadlock->members) {
        const struct tally_key *key = &(*member)->key;
        const struct thread *thread = known_copy(copier, key->thread);
        const struct tally *last = thread ? thread->latest : NULL;
        const struct wait *wait = last ? last->key.wait : NULL;
        if (!wait || last->key.trace != known_copy(copier, key->trace) ||
            wait->address != key->wait->address || wait->owner != known_copy(copier, key->wait->owner)) {
            VECTOR_FREE(&copy.members);
            return;
        }
        VECTOR_PUSH(&copy.members, last);
    }
    copy.outsiders = copy_peers(copier, deadlock->outsiders);
    VECTOR_PUSH(&copier->part->deadlocks, copy);
}

void part_fill(struct profile *part, const struct profile *whole, struct time_range range)
{
    part->whole = whole;
    part->start_in_whole = range.from;
    part->run = facts_of_part(&whole->run, range);
    VECTOR_FOR_EACH (note, &whole->notes)
        VECTOR_PUSH(&part->notes, *note);
    if (whole->run.missed_ticks > whole->run.ticks / 50)
        profile_note(part, "In the whole run, %" PRIu64 " of %" PRIu64 " ticks were missed.",
                     whole->run.missed_ticks, whole->run.ticks);

    struct part_copier copier = {part};
    sample_runs runs = {0};
    VECTOR_FOR_EACH (thread, &whole->threads)
        timeline_cut(&(*thread)->timeline, range.from, range.to, &runs);
    add_samples(&copier, &runs);
    VECTOR_FOR_EACH (thread, &whole->threads) {
        struct thread *copy = known_copy(&copier, *thread);
        const sample_runs *all = &(*thread)->timeline;
        if (copy && (*thread)->ended &&
            (!all->count || sample_run_end(&all->items[all->count - 1]) <= range.to))
            profile_end_thread(part, copy);
    }
    VECTOR_FOR_EACH (deadlock, &whole->deadlocks)
        copy_deadlock(&copier, deadlock);
    VECTOR_FREE(&runs);
    TABLE_FREE(&copier.copies);
}
