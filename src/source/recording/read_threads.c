/* Reads the records of the run, its threads and their usage. */
#include "reader.h"

static bool is_share(double value)
{
    return value >= 0 && value <= 1;
}

void read_run(struct recording_reader *reader, struct cursor *in)
{
    struct run_facts run = {.drops_missed_ticks =
                                true}; /* the value for release 0.1.0, which lacks the field */
    if (reader_fields(reader, in, &run_layout, &run))
        reader->profile->run = run;
}

static void add_event(struct profile *profile)
{
    size_t known = profile->events.count;
    VECTOR_FOR_EACH (thread, &profile->threads)
        if ((*thread)->counts) {
            (*thread)->counts = xrealloc((*thread)->counts, (known + 1) * sizeof(struct event_count));
            (*thread)->counts[known] = (struct event_count){0};
        }
    VECTOR_PUSH(&profile->events, (struct event){0});
}

void read_event(struct recording_reader *reader, struct cursor *in)
{
    struct profile *profile = reader->profile;
    struct event event = {0};
    uint64_t id;
    if (!cursor_id(in, profile->events.count, &id) || !reader_fields(reader, in, &event_layout, &event) ||
        !cursor_require(in, event.name && is_share(event.total.coverage)))
        return;
    if (id == profile->events.count) {
        reader->footprint.events++;
        if (!reader_can_afford(reader, in))
            return;
        add_event(profile);
    }
    profile->events.items[id] = event;
}

static struct process *process_of(struct recording_reader *reader, struct read_process *entry)
{
    if (!entry->process)
        entry->process = profile_add_process(reader->profile, entry->facts.pid, entry->facts.name);
    return entry->process;
}

void read_process(struct recording_reader *reader, struct cursor *in)
{
    struct process facts = {0};
    uint64_t id;
    if (!cursor_id(in, reader->processes.count, &id) || !reader_fields(reader, in, &process_layout, &facts) ||
        !cursor_require(in, facts.name))
        return;
    if (id == reader->processes.count) {
        reader->footprint.processes++;
        if (!reader_can_afford(reader, in))
            return;
        VECTOR_PUSH(&reader->processes, (struct read_process){0});
    }
    struct read_process *entry = &reader->processes.items[id];
    entry->facts = facts;
    if (entry->process || !reader->selection)
        fields_copy(&process_layout, process_of(reader, entry), &facts);
}

void read_thread(struct recording_reader *reader, struct cursor *in)
{
    struct thread facts = {0};
    uint64_t id;
    cursor_id(in, reader->threads.count, &id);
    struct read_process *process = CURSOR_ITEM(in, &reader->processes);
    if (!process || !reader_fields(reader, in, &thread_layout, &facts) || !cursor_require(in, facts.name))
        return;
    if (id == reader->threads.count) {
        reader->footprint.threads++;
        if (!reader_can_afford(reader, in))
            return;
        struct read_thread *entry =
            VECTOR_PUSH(&reader->threads, (struct read_thread){.pid = process->facts.pid, .tid = facts.tid});
        bool takes_process = selection_takes_process(reader->selection, process->facts.pid);
        if (selection_takes(reader->selection, takes_process, facts.tid))
            entry->thread =
                profile_add_thread(reader->profile, process_of(reader, process), facts.tid, facts.name);
    }
    reader->threads.items[id].name = facts.name;
    if (reader->threads.items[id].thread)
        fields_copy(&thread_layout, reader->threads.items[id].thread, &facts);
}

void read_usage(struct recording_reader *reader, struct cursor *in)
{
    struct read_thread *entry = CURSOR_OPTIONAL_ITEM(in, &reader->threads);
    if (in->failed || (entry && !entry->thread))
        return;
    struct usage *kept = entry ? &entry->thread->usage : &reader->profile->total, usage = *kept;
    for (size_t i = 0; i < usage_layout.count && in->left; i++) {
        const struct record_field *field = &usage_layout.fields[i];
        cursor_require(in, field_set(field, &usage, field_get(field, &usage) + unzigzag(cursor_varint(in))));
    }
    if (!in->failed)
        *kept = usage;
}

void read_count(struct recording_reader *reader, struct cursor *in)
{
    const struct profile *profile = reader->profile;
    struct read_thread *entry = CURSOR_ITEM(in, &reader->threads);
    const struct event *event = CURSOR_ITEM(in, &profile->events);
    struct event_count count = {0};
    if (!entry || !event || !reader_fields(reader, in, &count_layout, &count) ||
        !cursor_require(in, is_share(count.coverage)) || !entry->thread)
        return;
    if (!entry->thread->counts)
        entry->thread->counts = xcalloc(profile->events.count, sizeof count);
    entry->thread->counts[event - profile->events.items] = count;
}

void reader_sum_selection(struct recording_reader *reader)
{
    struct profile *profile = reader->profile;
    profile->total = (struct usage){0};
    profile->run.children_cpu_ns = 0;
    VECTOR_FOR_EACH (event, &profile->events)
        event->total = NO_COUNTS_YET;
    VECTOR_FOR_EACH (thread, &profile->threads) {
        const struct event_count *counts = (*thread)->counts;
        usage_add(&profile->total, &(*thread)->usage);
        for (size_t i = 0; i < profile->events.count; i++)
            event_count_add(&profile->events.items[i].total, counts ? &counts[i] : &(struct event_count){0});
    }
}

void read_note(struct recording_reader *reader, struct cursor *in)
{
    const char *note = reader_text(reader, in);
    if (cursor_require(in, note) && reader_can_add(reader, in, 0))
        VECTOR_PUSH(&reader->profile->notes, note);
}
