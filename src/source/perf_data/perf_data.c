/* Fills a profile from a perf.data. */
#include "../records/replay.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/os/saved_root.h"
#include "hstack/perf/event_name.h"
#include "hstack/source/saved.h"
#include "hstack/symbolize/symbolizer_thread.h"

#include <errno.h>
#include <inttypes.h>

enum { SAMPLES_PER_TICK = 1024, EVENTS_LISTED = 12 };

struct perf_data_loader {
    struct profile *profile;
    const struct saved_options *options;
    struct perf_file file;
    struct replay replay;
    const struct perf_file_event *first_chosen;
    uint64_t unparsed;
    struct symbolizer_thread *symbolizer;
};

/* Such an event carries only the records of mappings and forks. */
static bool is_dummy(const struct perf_file_event *event)
{
    return event->attributes.type == PERF_TYPE_SOFTWARE && event->attributes.config == PERF_COUNT_SW_DUMMY;
}

/* The names of the events that are, or are not, chosen, in a new string; or NULL. */
static char *list_events(const struct perf_facts *facts, bool chosen)
{
    char *list = NULL;
    size_t count = 0;
    for (size_t i = 0; i < facts->events.count && count <= EVENTS_LISTED; i++) {
        const struct perf_file_event *event = facts->events.items[i];
        if (event->chosen != chosen || is_dummy(event))
            continue;
        AUTO_FREE char *before = list;
        list = text_format("%s%s%s", before ? before : "", before ? ", " : "",
                           count++ < EVENTS_LISTED ? event->name : "and more");
    }
    return list;
}

enum likeness { SAME_TEXT, SAME_BUT_FOR_MODIFIERS, SAME_COUNTER };

static bool is_like(const struct perf_file_event *event, const char *name,
                    const struct perf_event_attr *meaning, enum likeness likeness)
{
    if (likeness == SAME_TEXT)
        return strcmp(event->name, name) == 0;
    if (likeness == SAME_BUT_FOR_MODIFIERS)
        return replay_short_name(event->name) == replay_short_name(name);
    /* Only the generic events mean the same on every machine. */
    return meaning->type <= PERF_TYPE_SOFTWARE && event->attributes.type == meaning->type &&
           (uint32_t)event->attributes.config == meaning->config;
}

/* With no name, the first that takes samples. */
static struct perf_file_event *find_event(const struct perf_facts *facts, const char *name)
{
    struct perf_event_attr meaning = {.type = PERF_TYPE_MAX};
    for (enum likeness likeness = SAME_TEXT; likeness <= SAME_COUNTER; likeness++) {
        if (name && likeness == SAME_COUNTER)
            error_free(event_name_parse(name, &meaning));
        VECTOR_FOR_EACH (event, &facts->events)
            if (!is_dummy(*event) && (!name || is_like(*event, name, &meaning, likeness)))
                return *event;
    }
    return NULL;
}

/* perf makes one event for each kind of core: cpu_core/cycles/ and cpu_atom/cycles/. */
static void choose_on_all_cores(const struct perf_facts *facts, const struct perf_file_event *first)
{
    VECTOR_FOR_EACH (event, &facts->events)
        (*event)->chosen |= text_starts_with(first->name, "cpu_") &&
                            text_starts_with((*event)->name, "cpu_") &&
                            replay_short_name((*event)->name) == replay_short_name(first->name);
}

static bool is_native(const char *machine)
{
    const char *own =
        arch_native()->elf_machine == EM_X86_64 ? "x86_64 i386 i486 i586 i686" : "aarch64 arm64";
    return text_lists(own, machine);
}

static struct error *choose_event(struct perf_data_loader *loader)
{
    const struct perf_facts *facts = &loader->file.facts;
    const char *wanted = loader->options->event;
    struct perf_file_event *first = find_event(facts, wanted);
    AUTO_FREE char *all = list_events(facts, false);
    if (!first)
        return all ? error_new(EINVAL, "it has no event \"%s\". Choose one of its own with -e: %s", wanted,
                               all)
                   : error_new(EINVAL, "it describes no event that takes samples");

    first->chosen = true;
    if (!wanted || strcmp(wanted, first->name) != 0)
        choose_on_all_cores(facts, first);
    loader->first_chosen = first;
    loader->replay.is_foreign = facts->machine && !is_native(facts->machine);
    loader->profile->run.sampled_event = replay_event_name(first->name, &first->attributes);
    return NULL;
}

static struct error *end_tick(struct perf_data_loader *loader)
{
    struct profile *profile = loader->profile;
    /* A listener writes as the file is read, and so resolves the sites itself. */
    if (!loader->symbolizer && profile->listeners.count == 0)
        loader->symbolizer = symbolizer_thread_start(profile);
    if (loader->symbolizer)
        symbolizer_thread_submit(loader->symbolizer);
    return profile_end_tick(profile);
}

static struct error *take_sample(struct perf_data_loader *loader, const struct perf_event_header *record,
                                 const struct perf_file_event *event)
{
    struct replay *replay = &loader->replay;
    struct perf_sample sample;
    if (!perf_sample_parse(&event->attributes, record, &sample)) {
        loader->unparsed++;
        return NULL;
    }
    uint64_t weight = replay_weight(&event->attributes, &sample);
    if (perf_event_reads_group(&event->attributes)) {
        weight = perf_facts_take_counts(&loader->file.facts, &event->attributes, record);
        if (weight == 0)
            return NULL;
    }
    struct task *task =
        task_table_add_task(&replay->table, task_table_add_program(&replay->table, sample.pid), sample.tid);
    if (!task->selected)
        return NULL;
    if (sample.pid == 0 && !*task->name)
        task_table_rename(task, text_intern("swapper"));
    replay_sample(replay, task, &event->attributes, &sample, weight);
    struct run_facts *run = &loader->profile->run;
    run->duration = MAX(run->duration, sample.time - MIN(sample.time, replay->start_time));
    return replay->samples % SAMPLES_PER_TICK == 0 ? end_tick(loader) : NULL;
}

static struct error *read_records(struct perf_data_loader *loader)
{
    for (;;) {
        const struct perf_event_header *record;
        struct perf_file_event *event;
        struct perf_change change;
        struct error *error = perf_file_next(&loader->file, &record, &event);
        if (!record)
            return error || loader->first_chosen ? error : choose_event(loader);
        if (perf_change_parse(record, &change))
            task_table_apply(&loader->replay.table, &change);
        if (record->type != PERF_RECORD_SAMPLE)
            continue;
        /* In a pipe, the events are known only by now. */
        error = loader->first_chosen ? NULL : choose_event(loader);
        if (!error && (event->chosen || perf_event_reads_group(&event->attributes)))
            error = take_sample(loader, record, event);
        if (error)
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

static void add_notes(const struct perf_data_loader *loader)
{
    const struct perf_file *file = &loader->file;
    struct profile *profile = loader->profile;
    AUTO_FREE char *others = loader->first_chosen ? list_events(&file->facts, false) : NULL;
    if (others)
        profile_note(profile, "this is %s; -e chooses another event of the file: %s",
                     profile->run.sampled_event, others);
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
    if (loader->symbolizer)
        symbolizer_thread_finish(loader->symbolizer);
    loader->profile->run.lost_samples = count_lost(&loader->file);
    add_notes(loader);
    return error ? error : find_fault(loader);
}

struct error *perf_data_load(struct profile *profile, struct image_store *store, int fd,
                             const struct saved_options *options)
{
    struct perf_data_loader loader = {.profile = profile, .options = options};
    replay_init(&loader.replay, profile, store, options->selection);
    struct error *error = perf_file_open(fd, &loader.file);
    if (!error)
        error = load(&loader, fd);
    replay_free(&loader.replay);
    perf_file_close(&loader.file);
    return error_wrap(error, "%s", options->path);
}
