/* -f json: the run's facts, and which parts follow. docs/json.md describes the document. */
#include "json.h"

#include "hstack/analysis/gaps.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/view/event_list.h"
#include "hstack/view/run_table.h"
#include "hstack/view/thread_table.h"

static struct json_object *new_run(const struct profile *profile)
{
    const struct run_facts *run = &profile->run;
    struct json_object *object = json_object_new_object();
    struct amount all = profile_amount(profile, ALL_STATES);
    put_flag(object, "single", run->single);
    put_text(object, "sampled_event", run->sampled_event);
    put_text(object, "method", run_method_name(run));
    put_text(object, "host", run->host);
    put_number_if(object, "started_at_ms", run->started_at, run->started_at / MILLISECOND);
    put_number(object, "duration_ns", run->duration);
    put_number_if(object, "interval_ns", run->interval, run->interval);
    put_number(object, "count", all.count);
    put_number(object, "weight", all.weight);
    put_number(object, "ticks", run->ticks);
    put_number(object, "missed_ticks", run->missed_ticks);
    put_number(object, "mean_lateness_ns", run_mean_lateness(run));
    put_number(object, "longest_lateness_ns", run->longest_lateness);
    put_number(object, "timer_reads", run->timer_reads);
    put_number(object, "ptrace_reads", run->ptrace_reads);
    put_number(object, "mean_hold_ns", run->total_hold / MAX(run->ptrace_reads, 1));
    put_number(object, "longest_hold_ns", run->longest_hold);
    put_number(object, "lost_samples", run->lost_samples);
    put_number(object, "unreadable_processes", run->unreadable_processes);
    put_number_if(object, "children_cpu_ns", run->children_cpu_ns, run->children_cpu_ns);
    put_text(object, "trigger", run->trigger);
    put_number_if(object, "triggered_at_ns", run->trigger, run->triggered_at);
    return object;
}

static void document_processes(struct document *document)
{
    document_open_list(document, "processes");
    VECTOR_FOR_EACH (process, &document->profile->processes) {
        struct json_object *object = json_object_new_object();
        put_number(object, "pid", (*process)->pid);
        put_text(object, "name", (*process)->name);
        put_number(object, "threads", (*process)->thread_count);
        put_text(object, "title", (*process)->title);
        put_number_if(object, "rss_bytes", (*process)->rss, (*process)->rss);
        put_number_if(object, "first_rss_bytes", (*process)->first_rss, (*process)->first_rss);
        document_item(document, object);
    }
    document_close_list(document);
}

static void document_modules(struct document *document, const struct gaps *gaps)
{
    AUTO_FREE const char **lacks = xcalloc(document->profile->modules.count, sizeof *lacks);
    VECTOR_FOR_EACH (bare, &gaps->modules)
        lacks[bare->key->id] = bare->lacks_names ? "names" : "lines";
    document_open_list(document, "modules");
    VECTOR_FOR_EACH (item, &document->profile->modules) {
        const struct module *module = *item;
        struct json_object *object = json_object_new_object();
        put_text(object, "path", module->path);
        put_text(object, "build_id", module->build_id.size ? build_id_format(&module->build_id).text : NULL);
        put_text(object, "lacks", lacks[module->id]);
        put_text(object, "problem", module->problem);
        document_item(document, object);
    }
    document_close_list(document);
}

static struct json_object *new_reason(const struct gap_reason *reason, struct amount whole)
{
    struct json_object *object = new_amount(reason->amount, whole);
    put_text(object, "reason", reason->key);
    return object;
}

static void document_unsampled(struct document *document)
{
    CLEANUP(unsampled_free) struct unsampled unsampled = unsampled_find(document->profile);
    if (!unsampled.amount.count)
        return;
    struct json_object *object = new_amount(unsampled.amount, unsampled.on_cpu);
    struct json_object *reasons = put_list(object, "reasons");
    VECTOR_FOR_EACH (cause, &unsampled.causes)
        list_append(reasons, new_reason(cause, unsampled.on_cpu));
    document_member(document, "unsampled", object);
}

static void document_gaps(struct document *document)
{
    CLEANUP(gaps_free) struct gaps gaps = gaps_find(document->profile, document->options->states);
    struct json_object *incomplete = new_amount(gaps.incomplete, gaps.total);
    struct json_object *reasons = put_list(incomplete, "reasons");
    VECTOR_FOR_EACH (reason, &gaps.reasons)
        list_append(reasons, new_reason(reason, gaps.total));
    document_member(document, "incomplete", incomplete);
    document_modules(document, &gaps);
    document_open_list(document, "notes");
    VECTOR_FOR_EACH (note, &document->profile->notes)
        document_item(document, new_text(*note));
    document_close_list(document);
}

static void document_threads(struct document *document)
{
    const struct profile *profile = document->profile;
    if (profile->run.single) {
        document_snapshot(document);
        return;
    }
    document_member(document, "events", thread_table_events_json(profile));
    document_member(document, "total", thread_table_total_json(profile));
    document_member(document, "threads", thread_table_json(profile));
}

static void document_views(struct document *document)
{
    const struct view_options *options = document->options;
    bool overview = request_has_overview(options);
    if (overview && options->states != OFF_CPU)
        document_hot_lines(document);
    if (overview && options->states != ON_CPU)
        document_waits(document);
    if (overview && !document->profile->run.single)
        document_stacks(document);
    if (options->stalls || (overview && !document->profile->run.single))
        document_stalls(document);
    if (request_has_breakdown(options))
        document_breakdown(document);
    if (options->tree)
        document_tree(document, false);
    if (options->callers)
        document_tree(document, true);
}

static struct error *write_json(FILE *out, const struct profile *profile, const struct view_options *options)
{
    CLEANUP(annotations_free) struct annotations annotations = {0};
    struct error *error = request_prepare(profile, options, &annotations);
    if (error)
        return error;

    struct document document = {out, profile, options, source_cache_new(&options->source)};
    fprintf(out, "{\"version\":%d", JSON_VERSION);
    document_member(&document, "run", new_run(profile));
    if (options->baseline)
        document_member(&document, "baseline", new_run(options->baseline));
    document_processes(&document);
    document_threads(&document);
    document_deadlocks(&document);
    document_tasks(&document);
    document_views(&document);
    if (options->annotate)
        document_annotations(&document, &annotations);
    document_unsampled(&document);
    document_gaps(&document);
    fputs("}\n", out);
    source_cache_free(document.sources);
    return NULL;
}

const struct format json_format = {
    .name = "json",
    .extensions = {".json"},
    .traits = FORMAT_NEEDS_COUNTERS | FORMAT_SHOWS_SECTIONS | FORMAT_SHOWS_THREADS | FORMAT_SHOWS_DIFF,
    .write = write_json,
    .write_interval = interval_write_json,
    .write_runs = run_table_write_json,
    .write_events = event_list_write_json,
};
