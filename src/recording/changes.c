/* Compares the profile with what has been written, and encodes the differences. */
#include "changes.h"

#include "hstack/base/clock.h"
#include "hstack/symbolize/resolve.h"
#include "naming_budget.h"

/* An array of the objects of one kind, as they were last written. */
typedef struct bytes copies;

struct written_thread {
    struct usage usage;
    copies counts;
    bool ended;
};

struct written_site {
    uint64_t pc; /* of its latest frame */
    uint64_t frame_count;
    uint32_t location_count; /* 0 until it is named */
    bool is_final;
};

struct changes {
    const struct profile *profile;
    struct encoder *encoder;

    copies run, events, processes, threads, modules;
    struct usage total;
    VECTOR(struct written_thread) written_threads;
    VECTOR(struct written_site) sites;
    struct naming_budget budget;
    size_t traces, peer_lists, waits, tallies, deadlocks, notes;
};

/* An object that may be absent: 0, or its id plus 1. */
#define OPTIONAL(object) ((object) ? (uint64_t)(object)->id + 1 : 0)

struct changes *changes_new(const struct profile *profile, struct encoder *encoder)
{
    return NEW(struct changes, .profile = profile, .encoder = encoder, .budget.started_at = clock_now());
}

void changes_free(struct changes *changes)
{
    bytes_free(&changes->run);
    bytes_free(&changes->events);
    bytes_free(&changes->processes);
    bytes_free(&changes->threads);
    bytes_free(&changes->modules);
    VECTOR_FOR_EACH (thread, &changes->written_threads)
        bytes_free(&thread->counts);
    VECTOR_FREE(&changes->written_threads);
    VECTOR_FREE(&changes->sites);
    naming_budget_free(&changes->budget);
    free(changes);
}

/* Whether the object is new or differs from its copy, which is then brought up to date. */
static bool has_changed(copies *known, const struct record_layout *layout, size_t id, const void *object)
{
    size_t offset = id * layout->size;
    if (offset == known->count)
        bytes_append(known, object, layout->size);
    else if (fields_equal(layout, known->items + offset, object))
        return false;
    else
        memcpy(known->items + offset, object, layout->size);
    return true;
}

static void end_with_fields(struct encoder *encoder, enum record_kind kind,
                            const struct record_layout *layout, const void *object)
{
    encoder_fields(encoder, layout, object);
    encoder_end_record(encoder, kind);
}

static void write_usage(struct encoder *encoder, const struct thread *thread, const struct usage *usage,
                        struct usage *written)
{
    if (fields_equal(&usage_layout, usage, written))
        return;
    encoder_number(encoder, OPTIONAL(thread));
    for (const struct record_field *field = usage_layout.fields;
         field < usage_layout.fields + usage_layout.count; field++)
        encoder_number(encoder, zigzag(field_get(field, usage) - field_get(field, written)));
    encoder_end_record(encoder, RECORD_USAGE);
    *written = *usage;
}

static void write_thread(struct changes *changes, const struct thread *thread, struct written_thread *written)
{
    struct encoder *encoder = changes->encoder;
    if (has_changed(&changes->threads, &thread_layout, thread->id, thread)) {
        encoder_number(encoder, thread->id);
        encoder_number(encoder, thread->process->id);
        end_with_fields(encoder, RECORD_THREAD, &thread_layout, thread);
    }
    write_usage(encoder, thread, &thread->usage, &written->usage);
    for (size_t i = 0; thread->counts && i < changes->profile->events.count; i++)
        if (has_changed(&written->counts, &count_layout, i, &thread->counts[i])) {
            encoder_number(encoder, thread->id);
            encoder_number(encoder, i);
            end_with_fields(encoder, RECORD_COUNT, &count_layout, &thread->counts[i]);
        }
    written->ended = thread->ended;
}

static void write_threads(struct changes *changes, bool last)
{
    const struct profile *profile = changes->profile;
    VECTOR_FOR_EACH (process, &profile->processes)
        if (has_changed(&changes->processes, &process_layout, (*process)->id, *process)) {
            encoder_number(changes->encoder, (*process)->id);
            end_with_fields(changes->encoder, RECORD_PROCESS, &process_layout, *process);
        }
    while (changes->written_threads.count < profile->threads.count)
        VECTOR_PUSH(&changes->written_threads, (struct written_thread){0});
    /* Ended threads are skipped, as a run may have a million of them. */
    for (size_t i = 0; i < profile->threads.count; i++)
        if (last || !changes->written_threads.items[i].ended)
            write_thread(changes, profile->threads.items[i], &changes->written_threads.items[i]);
}

static void write_run(struct changes *changes)
{
    const struct profile *profile = changes->profile;
    if (has_changed(&changes->run, &run_layout, 0, &profile->run))
        end_with_fields(changes->encoder, RECORD_RUN, &run_layout, &profile->run);
    write_usage(changes->encoder, NULL, &profile->total, &changes->total);
    for (size_t i = 0; i < profile->events.count; i++)
        if (has_changed(&changes->events, &event_layout, i, &profile->events.items[i])) {
            encoder_number(changes->encoder, i);
            end_with_fields(changes->encoder, RECORD_EVENT, &event_layout, &profile->events.items[i]);
        }
}

static void write_modules(struct changes *changes)
{
    struct encoder *encoder = changes->encoder;
    VECTOR_FOR_EACH (item, &changes->profile->modules) {
        const struct module *module = *item;
        if (!has_changed(&changes->modules, &module_layout, module->id, module))
            continue;
        encoder_number(encoder, module->id);
        bytes_append_block(&encoder->record, module->build_id.bytes, module->build_id.size);
        encoder_number(encoder, module->root ? (uint64_t)module->root->uid + 1 : 0);
        encoder_number(encoder, module->root && module->root->fd >= 0);
        end_with_fields(encoder, RECORD_MODULE, &module_layout, module);
    }
}

static void write_site(struct changes *changes, const struct site *site)
{
    VECTOR_PUSH(&changes->sites, (struct written_site){0});
    encoder_number(changes->encoder, site->module->id);
    encoder_number(changes->encoder, site->address);
    encoder_end_definition(changes->encoder, RECORD_SITE);
}

static void write_names(struct changes *changes, const struct site *site, bool is_final)
{
    struct encoder *encoder = changes->encoder;
    struct written_site *written = &changes->sites.items[site->id];
    written->location_count = site->location_count;
    written->is_final = is_final;
    encoder_number(encoder, site->id);
    encoder_number(encoder, site->function_start);
    encoder_number(encoder, site->location_count);
    for (size_t i = 0; i < site->location_count; i++)
        encoder_fields_block(encoder, &location_layout, &site->locations[i]);
    encoder->footprint.parts += site->location_count * (1 + written->frame_count);
    encoder_end_record(encoder, RECORD_NAMES);
}

static void write_trace(struct changes *changes, const struct trace *trace)
{
    struct encoder *encoder = changes->encoder;
    encoder_number(encoder, trace->end);
    encoder_number(encoder, trace->depth);
    for (const struct frame *frame = trace->frames; frame < trace->frames + trace->depth; frame++) {
        struct written_site *site = &changes->sites.items[frame->site->id];
        encoder_number(encoder, (uint64_t)frame->site->id << 1 | (frame->pc != site->pc));
        if (frame->pc != site->pc)
            encoder_number(encoder, frame->pc - frame->site->address);
        site->pc = frame->pc;
        site->frame_count++;
        encoder->footprint.parts += MAX(site->location_count, 1);
    }
    encoder_end_definition(encoder, RECORD_TRACE);
}

static void write_peers(struct encoder *encoder, const struct peer_list *peers)
{
    encoder_number(encoder, peers->count);
    PEERS_FOR_EACH (peer, peers)
        encoder_fields_block(encoder, &peer_layout, peer);
    encoder->footprint.parts += (uint64_t)PARTS_OF_PEER * peers->count;
    encoder_end_definition(encoder, RECORD_PEERS);
}

static void write_wait(struct encoder *encoder, const struct wait *wait)
{
    encoder_number(encoder, OPTIONAL(wait->owner));
    encoder_number(encoder, OPTIONAL(wait->owner_trace));
    encoder_fields(encoder, &wait_layout, wait);
    encoder_number(encoder, OPTIONAL(wait->peers));
    encoder_end_definition(encoder, RECORD_WAIT);
}

static void write_tally(struct encoder *encoder, const struct tally *tally)
{
    encoder_number(encoder, tally->key.thread->id);
    encoder_number(encoder, tally->key.trace->id);
    encoder_number(encoder, OPTIONAL(tally->key.wait));
    encoder_number(encoder, tally->key.state);
    encoder_end_definition(encoder, RECORD_TALLY);
}

static void write_deadlock(struct encoder *encoder, const struct deadlock *deadlock)
{
    encoder_number(encoder, deadlock->members.count);
    /* Release 0.1.0 refuses a deadlock record in which a wait has no owner. */
    bool is_plain = !deadlock->outsiders;
    VECTOR_FOR_EACH (member, &deadlock->members) {
        encoder_number(encoder, (*member)->id);
        is_plain &= (*member)->key.wait->owner != NULL;
    }
    if (!is_plain)
        encoder_number(encoder, OPTIONAL(deadlock->outsiders));
    encoder->footprint.parts += deadlock->members.count;
    encoder_end_definition(encoder, is_plain ? RECORD_DEADLOCK : RECORD_PEER_DEADLOCK);
}

static void write_note(struct encoder *encoder, const char *note)
{
    encoder_text(encoder, note);
    encoder_end_definition(encoder, RECORD_NOTE);
}

/* Keeps the frames of tail calls, and leaves the argument values out. */
static void write_calls(struct encoder *encoder, const struct thread *thread)
{
    encoder_number(encoder, thread->id);
    encoder_number(encoder, thread->detail->end);
    encoder_number(encoder, thread->detail->list.count);
    VECTOR_FOR_EACH (call, &thread->detail->list) {
        encoder_number(encoder, call->site->id);
        encoder_number(encoder, call->pc - call->site->address);
        encoder_number(encoder, (uint64_t)(call->location - call->site->locations));
        encoder_number(encoder, call->kind);
    }
    encoder->footprint.parts += thread->detail->list.count;
    encoder_end_definition(encoder, RECORD_CALLS);
}

static void write_tasks(struct encoder *encoder, const struct task_group *group, size_t first)
{
    size_t count = MIN(group->tasks.count - first, MOST_TASKS_IN_RECORD);
    encoder_number(encoder, group->key.process->id);
    encoder_number(encoder, group->key.trace->id);
    encoder_number(encoder, OPTIONAL(group->key.creator));
    encoder_text(encoder, group->key.kind);
    encoder_text(encoder, group->key.reason);
    encoder_number(encoder, group->is_internal);
    encoder_number(encoder, count);
    const struct parked_task *tasks = group->tasks.items + first;
    for (size_t i = 0; i < count; i++) {
        encoder_number(encoder, zigzag(tasks[i].id - (i ? tasks[i - 1].id : 0)));
        encoder_text(encoder, tasks[i].name);
    }
    encoder->footprint.parts += count;
    encoder_end_definition(encoder, RECORD_TASKS);
}

/* Each kind refers only to those before it. */
static void write_changes(struct changes *changes, bool last)
{
    const struct profile *profile = changes->profile;
    struct encoder *encoder = changes->encoder;
    encoder->footprint.events = profile->events.count;
    encoder->footprint.processes = profile->processes.count;
    encoder->footprint.threads = profile->threads.count;
    encoder->footprint.modules = profile->modules.count;

    write_run(changes);
    write_threads(changes, last);
    write_modules(changes);
    while (changes->sites.count < profile->sites.count)
        write_site(changes, profile->sites.items[changes->sites.count]);
    while (changes->traces < profile->traces.count)
        write_trace(changes, profile->traces.items[changes->traces++]);
    while (changes->peer_lists < profile->peer_lists.count)
        write_peers(encoder, profile->peer_lists.items[changes->peer_lists++]);
    while (changes->waits < profile->waits.count)
        write_wait(encoder, profile->waits.items[changes->waits++]);
    while (changes->tallies < profile->tallies.count)
        write_tally(encoder, profile->tallies.items[changes->tallies++]);
    while (changes->deadlocks < profile->deadlocks.count)
        write_deadlock(encoder, &profile->deadlocks.items[changes->deadlocks++]);
    while (changes->notes < profile->notes.count)
        write_note(encoder, profile->notes.items[changes->notes++]);
}

void changes_write(struct changes *changes)
{
    write_changes(changes, false);
}

void changes_write_affordable_names(struct changes *changes)
{
    uint64_t now = clock_now();
    for (size_t i = 0; i < changes->sites.count; i++) {
        if (changes->sites.items[i].location_count)
            continue;
        /* A JIT may name its code later. Resolve a copy, so that the site is looked up again at the end. */
        struct site *site = changes->profile->sites.items[i], copy = *site;
        bool may_change = site->module->kind == MODULE_ANONYMOUS && !site->location_count;
        if (!naming_budget_resolve(&changes->budget, may_change ? &copy : site, now))
            continue;
        write_names(changes, may_change ? &copy : site, !may_change);
        if (may_change)
            free(copy.locations);
    }
}

void changes_write_last(struct changes *changes)
{
    /* First, as looking for names may show what is wrong with a module's debug file. */
    VECTOR_FOR_EACH (site, &changes->profile->sites)
        site_resolve(*site);
    write_changes(changes, true);
    VECTOR_FOR_EACH (site, &changes->profile->sites)
        if (!changes->sites.items[(*site)->id].is_final)
            write_names(changes, *site, true);
    VECTOR_FOR_EACH (thread, &changes->profile->threads)
        if ((*thread)->detail)
            write_calls(changes->encoder, *thread);
    VECTOR_FOR_EACH (group, &changes->profile->task_groups)
        for (size_t first = 0; first < group->tasks.count; first += MOST_TASKS_IN_RECORD)
            write_tasks(changes->encoder, group, first);
}
