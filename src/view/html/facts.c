/* Builds the JSON part of the page's data. */
#include "facts.h"

#include "../report/report.h"
#include "hstack/analysis/gaps.h"
#include "hstack/base/cleanup.h"
#include "hstack/view/json_value.h"
#include "hstack/view/thread_table.h"

bool page_is_weighted(const struct profile *profile)
{
    return profile_amount(profile, ALL_STATES).weight != 0;
}

static void put_run(struct json_object *facts, const struct profile *profile)
{
    struct json_object *run = put_object(facts, "run");
    put_flag(run, "single", profile->run.single);
    put_flag(run, "weighted", page_is_weighted(profile));
    put_text(run, "event", profile->run.sampled_event);
    put_flag(run, "weighsTime", profile->run.sampled_event && event_weighs_time(profile->run.sampled_event));
    AUTO_FREE char *memory = describe_memory(profile);
    put_text(run, "memory", memory);
    put_text(run, "host", profile->run.host);
    put_number(run, "startedAt", profile->run.started_at);
    put_number(run, "duration", profile->run.duration);
    put_number(run, "interval", profile->run.interval);
    put_number(run, "ticks", profile->run.ticks);
    put_number(run, "missedTicks", profile->run.missed_ticks);
    put_flag(run, "dropsMissedTicks", profile->run.drops_missed_ticks);
    put_number(run, "timerReads", profile->run.timer_reads);
    put_number(run, "ptraceReads", profile->run.ptrace_reads);
    put_number(run, "longestHold", profile->run.longest_hold);
    put_number(run, "lostSamples", profile->run.lost_samples);
    put_number(run, "unreadableProcesses", profile->run.unreadable_processes);
    put_text(run, "trigger", profile->run.trigger);
    put_number(run, "triggeredAt", profile->run.triggered_at);
}

static void put_options(struct json_object *facts, const struct view_options *options)
{
    static const char *const states[] = {[ALL_STATES] = "all", [ON_CPU] = "on", [OFF_CPU] = "off"};
    struct json_object *chosen = put_object(facts, "options");
    put_text(chosen, "states", states[options->states]);
    put_flag(chosen, "lines", options->lines);
    put_flag(chosen, "source", !options->source.disabled);
    put_flag(chosen, "diff", options->baseline);
}

static void put_threads(struct json_object *facts, const struct profile *profile)
{
    struct json_object *processes = put_list(facts, "processes");
    VECTOR_FOR_EACH (process, &profile->processes) {
        struct json_object *entry = list_append(processes, json_object_new_object());
        put_number(entry, "pid", (*process)->pid);
        put_text(entry, "name", (*process)->name);
        put_text(entry, "title", (*process)->title);
    }
    struct json_object *threads = put_list(facts, "threads");
    VECTOR_FOR_EACH (thread, &profile->threads) {
        struct json_object *entry = list_append(threads, json_object_new_object());
        put_number_if(entry, "tid", !thread_is_ended_tasks(*thread), (*thread)->tid);
        put_number(entry, "process", (*thread)->process->id);
        put_text(entry, "name", (*thread)->name);
    }
}

/* For each deadlock, its members that are not among the profile's threads. */
static void put_outsiders(struct json_object *facts, const struct profile *profile)
{
    struct json_object *deadlocks = put_list(facts, "outsiders");
    VECTOR_FOR_EACH (deadlock, &profile->deadlocks) {
        struct json_object *members = list_append(deadlocks, json_object_new_array());
        PEERS_FOR_EACH (peer, deadlock->outsiders) {
            AUTO_FREE char *text = peer_describe_member(peer);
            list_append(members, new_text(text));
        }
    }
}

static void append_modules(struct json_object *modules, const struct profile *profile, bool with_problems)
{
    VECTOR_FOR_EACH (module, &profile->modules) {
        struct json_object *entry = list_append(modules, json_object_new_object());
        put_text(entry, "name", module_name(*module));
        put_flag(entry, "system", (*module)->is_system);
        put_text(entry, "problem", with_problems ? (*module)->problem : NULL);
    }
}

long page_module_number(const struct profile *profile, const struct page_frame *frame)
{
    if (!frame->call.site)
        return PAGE_NONE;
    return (long)(frame->call.site->module->id + (frame->only_in_baseline ? profile->modules.count : 0));
}

static void put_bare_modules(struct json_object *facts, const struct profile *profile)
{
    CLEANUP(gaps_free) struct gaps gaps = gaps_find(profile, ALL_STATES);
    struct json_object *nameless = put_list(facts, "withoutNames"),
                       *lineless = put_list(facts, "withoutLines");
    VECTOR_FOR_EACH (bare, &gaps.modules)
        list_append(bare->lacks_names ? nameless : lineless, new_text(module_name(bare->key)));
}

static void append_file(struct json_object *files, const struct page_file *file)
{
    struct json_object *entry = list_append(files, json_object_new_object());
    put_text(entry, "name", file->name);
    put_text(entry, "path", file->source ? file->key.path : file->name);
    put_text(entry, "status", source_status_name(file->source ? file->source->status : SOURCE_MISSING));
    struct json_object *lines = put_object(entry, "lines");
    for (size_t i = 0; file->source && i < file->source->lines.count; i++) {
        AUTO_FREE char *number = file->is_shown[i] ? text_format("%zu", i + 1) : NULL;
        if (number)
            put_named(lines, number, new_text(source_file_line(file->source, i + 1)));
    }
}

struct json_object *page_facts(const struct profile *profile, const struct view_options *options,
                               const struct page_stacks *stacks, const struct page_source *source)
{
    struct json_object *facts = json_object_new_object();
    put_text(facts, "version", HSTACK_VERSION);
    put_run(facts, profile);
    put_options(facts, options);
    put_threads(facts, profile);
    put_threads(put_object(facts, "baseline"), options->baseline ? options->baseline : &(struct profile){0});
    put_outsiders(facts, profile);
    page_put_stalls(facts, profile);
    put(facts, "counters", thread_table_json(profile));
    put(facts, "total", thread_table_total_json(profile));
    put(facts, "events", thread_table_events_json(profile));

    struct json_object *modules = put_list(facts, "modules");
    append_modules(modules, profile, true);
    if (options->baseline)
        append_modules(modules, options->baseline, false);

    struct json_object *files = put_list(facts, "files");
    VECTOR_FOR_EACH (file, &source->files)
        append_file(files, file);
    struct json_object *texts = put_list(facts, "texts");
    VECTOR_FOR_EACH (text, &stacks->texts)
        list_append(texts, new_text(text->key));
    struct json_object *notes = put_list(facts, "notes");
    VECTOR_FOR_EACH (note, &profile->notes)
        list_append(notes, new_text(*note));

    put_bare_modules(facts, profile);
    return facts;
}
