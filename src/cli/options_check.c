/* Rejects options that contradict each other, and fills in the defaults. */
#include "options.h"

#include "hstack/base/library.h"
#include "hstack/base/text.h"

#include <errno.h>

#define THREADS_DURATION SECOND
#define STALLS_DURATION (10 * SECOND)

struct conflict {
    bool arises;
    const char *message;
};

static struct error *first_conflict(const struct conflict *conflicts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (conflicts[i].arises)
            return error_new(EINVAL, "%s", conflicts[i].message);
    return NULL;
}

bool options_select_processes(const struct options *options)
{
    const struct selection *selection = &options->selection;
    return selection->pids.count || selection->tids.count || selection->all || selection->cgroup;
}

static struct error *check_target(const struct options *options)
{
    const struct selection *selection = &options->selection;
    bool says_how_long = (options->sampler.count && !options->every) || options->sampler.interval ||
                         options->duration || options->sample_on;
    const struct conflict conflicts[] = {
        {options->command && !options->command[0], "a command must follow --"},
        {!options->file && !options->command && !options_select_processes(options),
         "no target: give a PID, a NAME, a FILE, -a or -- COMMAND (see hstack --help)"},
        {options->file && (options->command || selection->all || selection->cgroup),
         "a file cannot be shown together with -a, -G or a command"},
        {options->file && (says_how_long || options->top),
         "a file holds a run that is over: -n, -i, -F, -d, --sample-on and --top need a live target, "
         "given by its id or name"},
        {!options->file && (options->from.text || options->to.text),
         "--from and --to choose a part of a FILE. Record first: hstack -d 10 -o run.hstack PID"},
        {!options->file && (options->exe || options->sysroot),
         "--exe and --sysroot are for a FILE; a live process's own files are always used"},
        {selection->all && selection->cgroup, "-a and -G exclude each other"},
        {options->period && !options->sample_on,
         "-c needs --sample-on EVENT; for a number of snapshots, use -n"},
        {options->sample_on && options->sampler.interval,
         "--sample-on takes snapshots by event, not by time: use -c in place of -i or -F"},
        {options->sample_on && options->sampler.method != METHOD_AUTO,
         "--method is for snapshots by time, not for --sample-on"},
        {options->repeat && (!options->command || options_select_processes(options)),
         "-r repeats a command: hstack --threads -r 10 -- COMMAND"},
        {options->debug.debuginfod && build_is_static,
         "the static build has no --debuginfod. Fetch the file with debuginfod-find, and use --debug-dir."},
        {options->top && options->command,
         "--top cannot share the terminal with a command. Start the command first, and give its PID."},
    };
    return first_conflict(conflicts, ARRAY_SIZE(conflicts));
}

/* Without a format, the report is chosen later, and it shows everything. */
static struct error *require_trait(const struct options *options, enum format_trait trait, const char *option)
{
    if (!options->format || format_has(options->format, trait))
        return NULL;
    return error_new(EINVAL, "-f %s cannot show %s: use %s", options->format->name, option,
                     format_names(trait));
}

static struct error *check_view(const struct options *options, bool has_sections)
{
    const struct view_options *view = &options->view;
    const struct format *format = options->format;
    bool repeats = options->every || options->repeat;
    const struct conflict conflicts[] = {
        {options->top && (format || options->output || has_sections || repeats || view->group),
         "--top is a view of its own: leave out -f, -o, -I and the other views"},
        {view->tasks && (options->top || repeats || options->sample_on),
         "--tasks cannot be used with --top, -I, -r or --sample-on"},
        {view->tasks && options->debug.native_only, "--tasks and --native exclude each other"},
        {options->every && options->repeat, "-I and -r exclude each other"},
        {repeats && ((format && !format->write_interval) || has_sections),
         "-I and -r print the table of threads, as text or with -f json"},
    };
    struct error *error = first_conflict(conflicts, ARRAY_SIZE(conflicts));
    if (!error && has_sections)
        error = require_trait(options, FORMAT_SHOWS_SECTIONS,
                              view->stalls ? "--stalls" : "--tree, --callers, --sort or --annotate");
    if (!error && view->threads)
        error = require_trait(options, FORMAT_SHOWS_THREADS, "--threads");
    if (!error && options->diff)
        error = require_trait(options, FORMAT_SHOWS_DIFF, "--diff");
    if (!error && options->command && !options->output && format && !format_has(format, FORMAT_IS_PROSE))
        error = error_new(EINVAL, "the command writes to standard output, so give -o FILE for this format");
    return error;
}

static void choose_length(struct options *options)
{
    struct sampler_options *sampler = &options->sampler;
    bool has_end = sampler->count || options->duration || options->command;
    bool is_endless = options->every || options->top || options->watch.is_wanted;
    if (options->every) {
        options->table_count = sampler->count;
        options->view.threads = true;
        sampler->count = 0;
    }
    if (options->file)
        return;
    if (options->view.stalls && !has_end && !sampler->interval && !options->sample_on)
        options->duration = STALLS_DURATION;
    /* -e alone asks for the table of threads, and counters need time to count. */
    bool has_table = !options->format || options->format->write_interval;
    bool only_counts =
        options->events && !has_end && !sampler->interval && !options->sample_on && !options->top;
    options->view.threads |= options->repeat || (only_counts && has_table);
    if ((options->view.threads || options->events) && !has_end && !is_endless &&
        (options->view.threads || !sampler->interval))
        options->duration = THREADS_DURATION;
    options->sampling = has_end || is_endless || options->duration || sampler->interval || options->sample_on;
    sampler->single = !options->sampling;
    sampler->interval = sampler->interval ? sampler->interval : USUAL_INTERVAL;
}

struct error *options_check(struct options *options)
{
    const struct view_options *view = &options->view;
    bool has_sections = view->tree || view->callers || view->annotate || view->sort_count || view->stalls;
    if (options->output && strcmp(options->output, "-") == 0)
        options->output = NULL;
    if (!options->format && options->output)
        options->format = format_by_extension(options->output);

    struct error *error =
        options->output && !options->format ? format_check_extension(options->output) : NULL;
    if (!error)
        error = watch_options_check(options) ?: check_target(options);
    if (!error)
        error = check_view(options, has_sections);
    if (error)
        return error;
    choose_length(options);
    if (view->tasks && options->sampling && options->format &&
        !text_lists("report json recording", options->format->name))
        return error_new(
            EINVAL,
            "-f %s shows --tasks only for one snapshot: leave out -n and -d, or use -f report or json",
            options->format->name);
    bool needs_report = (view->tasks && options->sampling) || has_sections || view->threads || options->diff;
    if (!options->format && (needs_report || view->group))
        options->format = format_default(needs_report);
    if (view->group && options->format->grouped)
        options->format = options->format->grouped;
    return NULL;
}
