/* Lists the fields of each record, in the order of the format. */
#include "hstack/recording/format.h"

#define MEMBER(type, member) (((type *)NULL)->member)
#define TYPE_OF(value) _Generic(value, bool : FIELD_FLAG, const char * : FIELD_TEXT, default : FIELD_NUMBER)
#define FIELD(type, member) \
    { \
        TYPE_OF(MEMBER(type, member)), offsetof(type, member), sizeof MEMBER(type, member) \
    }
#define LAYOUT(name, type) \
    const struct record_layout name##_layout = {name##_fields, ARRAY_SIZE(name##_fields), sizeof(type)}

/* The order of the rows is the format: new ones go at the end of their table. */
/* clang-format off */
static const struct record_field run_fields[] = {
    FIELD(struct run_facts, single),
    FIELD(struct run_facts, sampled_event),
    FIELD(struct run_facts, started_at),
    FIELD(struct run_facts, duration),
    FIELD(struct run_facts, interval),
    FIELD(struct run_facts, ticks),
    FIELD(struct run_facts, missed_ticks),
    FIELD(struct run_facts, total_lateness),
    FIELD(struct run_facts, longest_lateness),
    FIELD(struct run_facts, timer_reads),
    FIELD(struct run_facts, ptrace_reads),
    FIELD(struct run_facts, total_hold),
    FIELD(struct run_facts, longest_hold),
    FIELD(struct run_facts, lost_samples),
    FIELD(struct run_facts, unreadable_processes),
    FIELD(struct run_facts, drops_missed_ticks),
    FIELD(struct run_facts, host),
    FIELD(struct run_facts, children_cpu_ns),
    FIELD(struct run_facts, trigger),
    FIELD(struct run_facts, triggered_at),
};
LAYOUT(run, struct run_facts);

static const struct record_field event_fields[] = {
    FIELD(struct event, name),
    FIELD(struct event, unavailable),
    FIELD(struct event, gap),
    FIELD(struct event, user_only),
    FIELD(struct event, is_time),
    FIELD(struct event, named),
    FIELD(struct event, total.known),
    FIELD(struct event, total.partial),
    FIELD(struct event, total.value),
    FIELD(struct event, total.coverage),
};
LAYOUT(event, struct event);

static const struct record_field process_fields[] = {
    FIELD(struct process, pid),
    FIELD(struct process, name),
    FIELD(struct process, title),
    FIELD(struct process, rss),
    FIELD(struct process, first_rss),
};
LAYOUT(process, struct process);

static const struct record_field thread_fields[] = {
    FIELD(struct thread, tid),
    FIELD(struct thread, number),
    FIELD(struct thread, name),
    FIELD(struct thread, state_letter),
    FIELD(struct thread, ended),
    FIELD(struct thread, signal),
};
LAYOUT(thread, struct thread);

/* Stored as differences, so it can hold no text. */
static const struct record_field usage_fields[] = {
    FIELD(struct usage, known),
    FIELD(struct usage, queued_known),
    FIELD(struct usage, wall_ns),
    FIELD(struct usage, cpu_ns),
    FIELD(struct usage, user_ns),
    FIELD(struct usage, system_ns),
    FIELD(struct usage, queued_ns),
    FIELD(struct usage, throttled_ns),
    FIELD(struct usage, minor_faults),
    FIELD(struct usage, major_faults),
    FIELD(struct usage, voluntary_switches),
    FIELD(struct usage, involuntary_switches),
    FIELD(struct usage, switches),
    FIELD(struct usage, from_samples),
};
LAYOUT(usage, struct usage);

static const struct record_field count_fields[] = {
    FIELD(struct event_count, known),
    FIELD(struct event_count, partial),
    FIELD(struct event_count, value),
    FIELD(struct event_count, coverage),
};
LAYOUT(count, struct event_count);

static const struct record_field module_fields[] = {
    FIELD(struct module, kind),
    FIELD(struct module, path),
    FIELD(struct module, is_system),
    FIELD(struct module, pid),
    FIELD(struct module, inner_pid),
    FIELD(struct module, problem),
    FIELD(struct module, modified_at),
};
LAYOUT(module, struct module);

static const struct record_field location_fields[] = {
    FIELD(struct location, function),
    FIELD(struct location, file),
    FIELD(struct location, path),
    FIELD(struct location, line),
    FIELD(struct location, function_line),
};
LAYOUT(location, struct location);

/* The record goes on after these, so this table cannot grow. */
static const struct record_field wait_fields[] = {
    FIELD(struct wait, kind),
    FIELD(struct wait, call),
    FIELD(struct wait, object),
    FIELD(struct wait, kernel_stack),
    FIELD(struct wait, address),
    FIELD(struct wait, timed),
    FIELD(struct wait, unseen_owner),
};
LAYOUT(wait, struct wait);

static const struct record_field peer_fields[] = {
    FIELD(struct peer, depth),
    FIELD(struct peer, situation),
    FIELD(struct peer, role),
    FIELD(struct peer, pid),
    FIELD(struct peer, tid),
    FIELD(struct peer, name),
    FIELD(struct peer, activity),
    FIELD(struct peer, function),
    FIELD(struct peer, file),
    FIELD(struct peer, line),
};
LAYOUT(peer, struct peer);
/* clang-format on */

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a field's bytes are the first ones of its number");

uint64_t field_get(const struct record_field *field, const void *object)
{
    uint64_t value = 0;
    memcpy(&value, (const char *)object + field->offset, field->size);
    return value;
}

bool field_set(const struct record_field *field, void *object, uint64_t value)
{
    uint64_t largest = field->type == FIELD_FLAG ? 1 : UINT64_MAX >> (64 - 8 * field->size);
    if (value <= largest)
        memcpy((char *)object + field->offset, &value, field->size);
    return value <= largest;
}

bool fields_equal(const struct record_layout *layout, const void *a, const void *b)
{
    for (const struct record_field *field = layout->fields; field < layout->fields + layout->count; field++)
        if (field_get(field, a) != field_get(field, b))
            return false;
    return true;
}

void fields_copy(const struct record_layout *layout, void *to, const void *from)
{
    for (const struct record_field *field = layout->fields; field < layout->fields + layout->count; field++)
        field_set(field, to, field_get(field, from));
}

uint64_t footprint_least_file_size(const struct footprint *footprint)
{
    const uint64_t allowance = 64 << 20, memory_per_byte = 1024;
    uint64_t objects = footprint->events + footprint->processes + footprint->threads + footprint->modules +
                       footprint->objects;
    uint64_t memory = 256 * objects + 64 * footprint->parts + footprint->text_bytes +
                      32 * footprint->threads * footprint->events;
    return memory > allowance ? (memory - allowance) / memory_per_byte : 0;
}
