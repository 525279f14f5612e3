#include "hstack/view/thread_table.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "thread_rows.h"

#include <json-c/json.h>
#include <math.h>

static void put_text(struct json_object *object, const char *key, const char *text)
{
    AUTO_FREE char *escaped = text ? text_escape(text) : NULL;
    json_object_object_add(object, key, escaped ? json_object_new_string(escaped) : NULL);
}

static void put_whole(struct json_object *object, const char *key, bool known, uint64_t value)
{
    json_object_object_add(object, key, known ? json_object_new_uint64(value) : NULL);
}

static void put_flag(struct json_object *object, const char *key, bool value)
{
    json_object_object_add(object, key, json_object_new_boolean(value));
}

struct json_object *figure_json(double value)
{
    AUTO_FREE char *text = text_format("%.3f", value);
    return isfinite(value) ? json_object_new_double_s(value, text) : NULL;
}

static void put_usage(struct json_object *object, const struct usage *usage, const struct figures *figures)
{
#define PUT_USAGE(field, is_known) put_whole(object, #field, is_known, usage->field)
#define PUT_FIGURE(field) json_object_object_add(object, #field, figure_json(figures->field))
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
    PUT_USAGE(throttled_ns, usage->known);
    PUT_USAGE(minor_faults, usage->known);
    PUT_USAGE(major_faults, usage->known);
    PUT_USAGE(switches, usage->known);
    bool kinds_known = usage->known && usage->voluntary_switches + usage->involuntary_switches >=
                                           usage->switches - usage->switches / 50;
    PUT_USAGE(voluntary_switches, kinds_known);
    PUT_USAGE(involuntary_switches, kinds_known);
#undef PUT_USAGE
#undef PUT_FIGURE
}

static void put_counts(struct json_object *object, const struct profile *profile,
                       const struct thread_row *row)
{
    struct json_object *counts = json_object_new_object();
    for (size_t i = 0; i < profile->events.count; i++) {
        struct event_count count = thread_row_count(row, profile, i);
        struct json_object *entry = count.known ? json_object_new_object() : NULL;
        if (entry) {
            put_whole(entry, "value", true, count.value);
            json_object_object_add(entry, "coverage", figure_json(count.coverage));
            put_flag(entry, "partial", count.partial);
        }
        AUTO_FREE char *name = text_escape(profile->events.items[i].name);
        json_object_object_add(counts, name, entry);
    }
    json_object_object_add(object, "counts", counts);
}

struct json_object *thread_table_json(const struct profile *profile)
{
    AUTO_FREE struct thread_row *rows = thread_rows(profile);
    struct json_object *array = json_object_new_array();
    for (const struct thread_row *row = rows; row < rows + profile->threads.count; row++) {
        const struct thread *thread = row->thread;
        struct json_object *object = json_object_new_object();
        put_whole(object, "pid", true, thread->process->pid);
        put_whole(object, "tid", true, thread->tid);
        put_text(object, "name", thread->name);
        put_text(object, "state", thread->state_letter ? (char[]){thread->state_letter, '\0'} : NULL);
        put_flag(object, "ended", thread->ended);
        put_whole(object, "snapshots", true, row->snapshots);
        put_text(object, "hottest_line", hottest_line_label(&row->hottest));
        put_text(object, "verdict", row->verdict);
        put_usage(object, &thread->usage, &row->figures);
        put_counts(object, profile, row);
        json_object_array_add(array, object);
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
        json_object_array_add(array, object);
    }
    return array;
}
