/* Writes the table of threads as JSON. */
#include "hstack/view/thread_table.h"

#include "hstack/base/cleanup.h"
#include "hstack/view/json_value.h"
#include "thread_rows.h"

#include <math.h>

static void put_usage(struct json_object *object, const struct usage *usage, const struct figures *figures)
{
#define PUT_USAGE(field, is_known) put_number_if(object, #field, is_known, usage->field)
#define PUT_FIGURE(field) put_figure(object, #field, figures->field)
    PUT_FIGURE(cpu_percent);
    PUT_FIGURE(user_percent);
    PUT_FIGURE(system_percent);
    PUT_FIGURE(queued_percent);
    PUT_FIGURE(throttled_percent);
    PUT_FIGURE(faults_per_second);
    PUT_FIGURE(switches_per_second);
    PUT_FIGURE(ipc);
    PUT_FIGURE(cache_miss_percent);
    PUT_FIGURE(branch_miss_percent);
    PUT_USAGE(wall_ns, usage->known);
    PUT_USAGE(cpu_ns, usage->known);
    PUT_USAGE(user_ns, !isnan(figures->user_percent));
    PUT_USAGE(system_ns, !isnan(figures->system_percent));
    PUT_USAGE(queued_ns, usage->queued_known);
    bool is_counted = usage->known && !usage->from_samples;
    PUT_USAGE(throttled_ns, is_counted);
    PUT_USAGE(minor_faults, is_counted);
    PUT_USAGE(major_faults, is_counted);
    PUT_USAGE(switches, is_counted);
    bool kinds_known = is_counted && usage->voluntary_switches + usage->involuntary_switches >=
                                         usage->switches - usage->switches / 50;
    PUT_USAGE(voluntary_switches, kinds_known);
    PUT_USAGE(involuntary_switches, kinds_known);
#undef PUT_USAGE
#undef PUT_FIGURE
}

static void put_counts(struct json_object *object, const struct profile *profile,
                       const struct thread_row *row)
{
    struct json_object *counts = put_object(object, "counts");
    for (size_t i = 0; i < profile->events.count; i++) {
        struct event_count count = thread_row_count(row, profile, i);
        struct json_object *entry = count.known ? json_object_new_object() : NULL;
        if (entry) {
            put_number(entry, "value", count.value);
            put_figure(entry, "coverage", count.coverage);
            put_flag(entry, "partial", count.partial);
        }
        put_named(counts, profile->events.items[i].name, entry);
    }
}

struct json_object *thread_table_json(const struct profile *profile)
{
    CLEANUP(thread_rows_free) struct thread_rows rows = thread_rows_make(profile);
    struct json_object *array = json_object_new_array();
    VECTOR_FOR_EACH (row, &rows) {
        const struct thread *thread = row->thread;
        struct json_object *object = json_object_new_object();
        put_number(object, "pid", thread->process->pid);
        put_number(object, "tid", thread->tid);
        put_text(object, "name", thread->name);
        put_text(object, "state", thread->state_letter ? (char[]){thread->state_letter, '\0'} : NULL);
        put_flag(object, "ended", thread->ended);
        put_number(object, "snapshots", row->snapshots);
        put_text(object, "hottest_line", hottest_line_label(&row->hottest));
        put_text(object, "verdict", row->verdict);
        put_usage(object, &thread->usage, &row->figures);
        put_counts(object, profile, row);
        list_append(array, object);
    }
    return array;
}

struct json_object *thread_table_total_json(const struct profile *profile)
{
    struct thread_row row = total_row(profile);
    struct json_object *object = json_object_new_object();
    put_usage(object, &profile->total, &row.figures);
    put_counts(object, profile, &row);
    return object;
}

struct json_object *thread_table_events_json(const struct profile *profile)
{
    struct json_object *array = json_object_new_array();
    VECTOR_FOR_EACH (event, &profile->events) {
        struct json_object *object = json_object_new_object();
        put_text(object, "name", event->name);
        put_text(object, "unit", event->is_time ? "ns" : NULL);
        put_flag(object, "user_only", event->user_only);
        put_text(object, "unavailable", event->unavailable);
        put_text(object, "gap", event->gap);
        list_append(array, object);
    }
    return array;
}
