/* Fills a profile from a perf.data. */
#include "../records/replay.h"
#include "deferred_chains.h"
#include "event_choice.h"
#include "hstack/analysis/amount.h"
#include "hstack/base/background_thread.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/text.h"
#include "hstack/os/saved_root.h"
#include "hstack/perf/event_name.h"
#include "hstack/source/saved.h"
#include "hstack/symbolize/resolve.h"
#include "hstack/symbolize/symbolizer_thread.h"
#include "switches.h"

#include <errno.h>
#include <inttypes.h>

enum { SAMPLES_PER_TICK = 1024 };

/* On a time axis, waits are cut as a live run at the usual rate would sample them. */
#define WAIT_PIECE (10 * MILLISECOND)

struct perf_data_loader {
    struct profile *profile;
    const struct saved_options *options;
    struct perf_file file;
    struct replay replay;
    const struct perf_file_event *first_chosen;
    uint64_t unparsed;
    struct symbolizer_thread *symbolizer;
    uint64_t next_tick; /* a number of samples */
    uint64_t end_time;
    struct deferred_chains deferred;
    bool shows_waits;
    struct switches switches;
};

static bool is_native(const char *machine)
{
    const char *own =
        arch_native()->elf_machine == EM_X86_64 ? "x86_64 i386 i486 i586 i686" : "aarch64 arm64";
    return text_lists(own, machine);
}

static struct error *choose_event(struct perf_data_loader *loader)
{
    const struct perf_facts *facts = &loader->file.facts;
    const struct saved_options *options = loader->options;
    struct run_facts *run = &loader->profile->run;
    const char *name = options->event, *of_cpu_time = event_of_cpu_time(facts);
    bool completes_time_axis = options->has_time_axis && !name && of_cpu_time;
    loader->shows_waits = (options->wants_waits || completes_time_axis) && switches_give_waits(facts);
    const struct perf_file_event *first =
        event_choose(facts, loader->shows_waits && !name ? of_cpu_time : name);
    if (!first)
        return event_explain_absence(facts, name);

    loader->first_chosen = first;
    loader->replay.is_foreign = facts->machine && !is_native(facts->machine);
    loader->switches = (struct switches){&loader->replay, switches_have_records(facts)};
    run->sampled_event = loader->shows_waits ? text_intern(WALL_CLOCK_EVENT)
                                             : replay_event_name(first->name, &first->attributes);
    run->interval = loader->shows_waits && options->has_time_axis ? WAIT_PIECE : 0;
    return NULL;
}

static struct error *end_tick(struct perf_data_loader *loader)
{
    struct profile *profile = loader->profile;
    /* A listener writes as the file is read, and so resolves the sites itself. */
    if (!loader->symbolizer && profile->listeners.count == 0 && background_thread_has_cpu())
        loader->symbolizer = symbolizer_thread_start(profile);
    if (loader->symbolizer)
        symbolizer_thread_submit(loader->symbolizer);
    return profile_end_tick(profile);
}

/* The run lasts from the first record that is shown to the last. */
static void extend_run(struct perf_data_loader *loader, uint64_t time)
{
    struct replay *replay = &loader->replay;
    if (!replay->start_time)
        replay->start_time = time;
    loader->end_time = MAX(loader->end_time, time);
    loader->profile->run.duration = loader->end_time - MIN(loader->end_time, replay->start_time);
}

/* 0 if the sample stands for nothing that is shown. */
static uint64_t weigh(struct perf_data_loader *loader, const struct perf_event_header *record,
                      const struct perf_file_event *event, const struct perf_sample *sample)
{
    const struct perf_event_attr *attributes = &event->attributes;
    uint64_t weight = perf_event_reads_group(attributes)
                          ? perf_facts_take_counts(&loader->file.facts, attributes, record)
                          : MAX(replay_weight(attributes, sample), !loader->shows_waits);
    if (!loader->shows_waits)
        return weight;
    /* Beside waits, every weight is a time. */
    uint64_t run_time = switches_take_run_time(&loader->switches, sample);
    if (!event_follows_cpu_time(loader->first_chosen))
        return 0;
    return event_is_clock(&loader->first_chosen->attributes) ? weight : run_time;
}

static void add_sample(struct perf_data_loader *loader, const struct perf_event_header *record,
                       const struct perf_file_event *event, const struct perf_sample *sample)
{
    struct replay *replay = &loader->replay;
    if (loader->shows_waits && switches_are_sampled_by(event)) {
        switches_take_sample(&loader->switches, event, sample);
        return;
    }
    uint64_t weight = weigh(loader, record, event, sample);
    if (weight == 0)
        return;
    struct task *task =
        task_table_add_task(&replay->table, task_table_add_program(&replay->table, sample->pid), sample->tid);
    if (!task->selected)
        return;
    if (sample->pid == 0 && !*task->name)
        task_table_rename(task, text_intern("swapper"));
    extend_run(loader, sample->time);
    replay_sample(replay, task, &event->attributes, sample, weight);
}

static void release_deferred(struct deferred_chains *chains, const struct perf_event_header *record,
                             const struct perf_file_event *event, struct deferred_chain chain)
{
    struct perf_data_loader *loader = CONTAINER_OF(chains, struct perf_data_loader, deferred);
    struct perf_sample sample;
    if (record->type != PERF_RECORD_SAMPLE) {
        switches_take_record(&loader->switches, &event->attributes, record);
    } else if (perf_sample_parse(&event->attributes, record, &sample)) {
        if (sample.cookie)
            sample.deferred = chain;
        add_sample(loader, record, event, &sample);
    }
}

static void take_sample(struct perf_data_loader *loader, const struct perf_event_header *record,
                        const struct perf_file_event *event)
{
    bool is_switch = loader->shows_waits && switches_are_sampled_by(event);
    if (!event->chosen && !is_switch && !perf_event_reads_group(&event->attributes))
        return;
    struct perf_sample sample;
    if (!perf_sample_parse(&event->attributes, record, &sample)) {
        loader->unparsed++;
        return;
    }
    if (is_switch || sample.cookie)
        extend_run(loader, sample.time);
    if (!deferred_chains_hold(&loader->deferred, sample.tid, (struct held_record){record, event}, &sample))
        add_sample(loader, record, event, &sample);
}

static void take_switch(struct perf_data_loader *loader, const struct perf_event_header *record,
                        const struct perf_file_event *event)
{
    extend_run(loader, perf_record_time(&event->attributes, record));
    pid_t tid = perf_record_task(&event->attributes, record).tid;
    if (!deferred_chains_hold(&loader->deferred, tid, (struct held_record){record, event}, NULL))
        switches_take_record(&loader->switches, &event->attributes, record);
}

static void take_change(struct perf_data_loader *loader, const struct perf_change *change)
{
    if (change->kind == CHANGE_EXIT || change->kind == CHANGE_EXEC || change->kind == CHANGE_BIRTH) {
        deferred_chains_resolve(&loader->deferred, change->tid, (struct deferred_chain){0});
        switches_forget(&loader->switches, change->tid);
    }
    task_table_apply(&loader->replay.table, change);
}

static struct error *take_record(struct perf_data_loader *loader, const struct perf_event_header *record,
                                 const struct perf_file_event *event)
{
    bool is_switch = record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;
    /* In a pipe, the events are known only by now. */
    struct error *error = !loader->first_chosen && (is_switch || record->type == PERF_RECORD_SAMPLE)
                              ? choose_event(loader)
                              : NULL;
    if (error)
        return error;
    struct perf_change change;
    if (record->type == PERF_RECORD_SAMPLE)
        take_sample(loader, record, event);
    else if (is_switch && loader->shows_waits)
        take_switch(loader, record, event);
    else if (record->type == RECORD_CALLCHAIN_DEFERRED)
        deferred_chains_resolve(&loader->deferred, perf_record_task(&event->attributes, record).tid,
                                perf_record_deferred_chain(record));
    else if (record->type == PERF_RECORD_LOST)
        loader->switches.lost_at = perf_record_time(&event->attributes, record);
    else if (perf_change_parse(record, &change))
        take_change(loader, &change);
    if (loader->replay.samples < loader->next_tick)
        return NULL;
    loader->next_tick = loader->replay.samples + SAMPLES_PER_TICK;
    return end_tick(loader);
}

static struct error *read_records(struct perf_data_loader *loader)
{
    if (!loader->options->event)
        perf_file_await_first_event(&loader->file);
    for (;;) {
        const struct perf_event_header *record;
        struct perf_file_event *event;
        struct error *error = perf_file_next(&loader->file, &record, &event);
        if (!record)
            return error || loader->first_chosen ? error : choose_event(loader);
        if ((error = take_record(loader, record, event)))
            return error;
    }
}

/* Since Linux 6.0 perf ends with each event's own total, which includes the earlier PERF_RECORD_LOST counts.
 */
static uint64_t count_lost(const struct perf_file *file)
{
    uint64_t chosen = 0;
    bool has_totals = false;
    for (size_t i = 0; i < file->facts.events.count; i++) {
        const struct perf_file_event *event = file->facts.events.items[i];
        chosen += event->chosen ? event->lost : 0;
        has_totals |= event->lost && event->attributes.read_format & FORMAT_LOST;
    }
    return has_totals ? chosen : chosen + file->lost;
}

/* A stack that reaches main is whole, even if the copy ends before _start. */
static void note_cut_stacks(const struct perf_data_loader *loader)
{
    const struct replay *replay = &loader->replay;
    uint64_t cut = 0, all = 0;
    VECTOR_FOR_EACH (tally, &loader->profile->tallies) {
        const struct trace *trace = (*tally)->key.trace;
        all += (*tally)->weight;
        if (TABLE_FIND(&replay->cut_traces, trace) && trace_calls(trace)->end != TRACE_COMPLETE)
            cut += (*tally)->weight;
    }
    if (!cut || cut < all / 100)
        return;
    profile_note(
        loader->profile, "%.0f%% of the stacks are cut at the %zu bytes that perf copied; %s",
        100 * (double)cut / (double)all, replay->cut_size,
        replay->cut_size < LARGEST_STACK_COPY
            ? "perf record --call-graph dwarf,SIZE copies more, up to dwarf,65528"
            : "no --call-graph dwarf,SIZE copies more, but frame pointers and -g have no such limit");
}

static void add_notes(const struct perf_data_loader *loader)
{
    const struct perf_file *file = &loader->file;
    struct profile *profile = loader->profile;
    AUTO_FREE char *others =
        loader->first_chosen && !loader->shows_waits ? event_list_others(&file->facts) : NULL;
    if (others)
        profile_note(profile, "this is %s; -e chooses another event of the file: %s",
                     profile->run.sampled_event, others);
    if (!loader->shows_waits && switches_give_waits(&file->facts))
        profile_note(profile, "the file has context switches: --off-cpu shows the time that threads waited");
    else if (!loader->shows_waits && loader->options->wants_waits)
        profile_note(profile,
                     "for waiting time, record with --switch-events -e cpu-clock -e sched:sched_switch");
    note_cut_stacks(loader);
    if (file->unknown_records)
        profile_note(profile, "records of an unknown type were skipped: %" PRIu64 ", the first of type %u",
                     file->unknown_records, file->unknown_type);
    if (file->has_hardware_trace)
        profile_note(profile,
                     "the file's hardware trace was skipped; perf inject --itrace turns it into samples");
}

/* Errors that did not stop the reading. */
static struct error *find_fault(const struct perf_data_loader *loader)
{
    const struct replay *replay = &loader->replay;
    uint64_t unreadable = loader->unparsed + loader->file.unreadable_records;
    if (unreadable)
        return error_new(EBADMSG, "damaged records were skipped: %" PRIu64, unreadable);
    if (!replay->samples && loader->shows_waits)
        return error_new(ENODATA, "it holds no whole wait of the selected threads%s",
                         loader->switches.has_switch_records ? "" : ". Record with --switch-events.");
    if (!replay->samples && loader->first_chosen->samples)
        return error_new(ESRCH, "it holds no samples of the selected processes or threads");
    if (!replay->samples)
        return error_new(ENODATA, "it holds no samples of %s", loader->first_chosen->name);
    if (replay->is_foreign && loader->first_chosen->attributes.sample_type & PERF_SAMPLE_STACK_USER)
        return error_new(ENOEXEC,
                         "it is from another architecture, %s, so only the top of each stack is shown. "
                         "Run hstack on such a machine.",
                         loader->file.facts.machine);
    return saved_files_check_exe(&replay->machine.files);
}

static struct error *load(struct perf_data_loader *loader, int fd)
{
    struct replay *replay = &loader->replay;
    struct saved_files *files = &replay->machine.files;
    struct error *error = saved_files_init(files, loader->profile, saved_original(loader->options, fd),
                                           UNKNOWN_USER, loader->options->exe, loader->options->sysroot);
    if (error)
        return error;
    replay->machine.kernel =
        (struct recorded_kernel){.facts = &loader->file.facts, .saved_at = files->saved_at};
    error = read_records(loader);
    deferred_chains_finish(&loader->deferred);
    switches_finish(&loader->switches, loader->end_time);
    if (loader->symbolizer)
        symbolizer_thread_finish(loader->symbolizer);
    loader->profile->run.lost_samples = count_lost(&loader->file);
    add_notes(loader);
    return error ? error : find_fault(loader);
}

struct error *perf_data_load(struct profile *profile, struct image_store *store, int fd,
                             const struct saved_options *options)
{
    struct perf_data_loader loader = {.profile = profile,
                                      .options = options,
                                      .next_tick = SAMPLES_PER_TICK,
                                      .deferred.release = release_deferred};
    replay_init(&loader.replay, profile, store, options->selection);
    struct error *error = perf_file_open(fd, &loader.file);
    if (!error)
        error = load(&loader, fd);
    replay_free(&loader.replay);
    perf_file_close(&loader.file);
    return error_wrap(error, "%s", options->path);
}
