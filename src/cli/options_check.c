#include "options.h"

#include <errno.h>

#define USUAL_INTERVAL (10 * MILLISECOND)
#define THREADS_DURATION SECOND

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
    bool says_how_long =
        options->sampler.count || options->sampler.interval || options->duration || options->sample_on;
    const struct conflict conflicts[] = {
        {options->command && !options->command[0], "a command must follow --"},
        {!options->file && !options->command && !options_select_processes(options),
         "no target: give a PID, a FILE, -a or -- COMMAND (see hstack --help)"},
        {options->file && (options->command || selection->all || selection->cgroup),
         "a file cannot be shown together with -a, -G or a command"},
        {options->file && (says_how_long || options->every || options->top),
         "a file holds a run that is over: -n, -i, -F, -d, -I, --sample-on and --top need a live target, "
         "given by its id"},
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
        {options->top && options->command,
         "--top needs the terminal, which a command keeps for itself. Start it first, and give its PID."},
    };
    return first_conflict(conflicts, ARRAY_SIZE(conflicts));
}

static bool format_is(const struct options *options, enum format_id id)
{
    return options->format == &formats[id];
}

static struct error *check_view(const struct options *options, bool shapes_report)
{
    const struct view_options *view = &options->view;
    bool is_text_or_json =
        !options->format || format_is(options, FORMAT_REPORT) || format_is(options, FORMAT_JSON);
    bool is_page = format_is(options, FORMAT_HTML), repeats = options->every || options->repeat;
    const struct conflict conflicts[] = {
        {options->top && (options->format || options->output || shapes_report || repeats || view->group),
         "--top is a view of its own: leave out -f, -o, -I and the other views"},
        {options->every && options->repeat, "-I and -r exclude each other"},
        {repeats && (!is_text_or_json || shapes_report),
         "-I and -r print the table of threads, as text or with -f json"},
        {shapes_report && !is_text_or_json && !is_page,
         "--tree, --callers, --sort and --annotate shape the report: use them with -f report or -f json"},
        {view->threads && !is_text_or_json && !is_page && !format_is(options, FORMAT_RECORDING),
         "--threads is a table: use it with -f report or -f json"},
        {options->diff && !is_text_or_json && !is_page && !format_is(options, FORMAT_SVG) &&
             !format_is(options, FORMAT_FOLDED),
         "--diff works with the formats report, json, html, svg and folded"},
        {options->command && !options->output && options->format && !format_is(options, FORMAT_REPORT),
         "a command keeps standard output for itself: give -o FILE for this format"},
    };
    return first_conflict(conflicts, ARRAY_SIZE(conflicts));
}

static void choose_length(struct options *options)
{
    struct sampler_options *sampler = &options->sampler;
    bool has_end = sampler->count || options->duration || options->command;
    bool is_endless = options->every || options->top;
    if (options->file)
        return;
    /* Counters need a stretch of time. */
    bool is_text_or_json =
        !options->format || format_is(options, FORMAT_REPORT) || format_is(options, FORMAT_JSON);
    options->view.threads |= options->every || options->repeat ||
                             (options->events && is_text_or_json && !has_end && !sampler->interval &&
                              !options->sample_on && !options->top);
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
    bool shapes_report = view->tree || view->callers || view->annotate || view->sort_count;
    if (options->output && strcmp(options->output, "-") == 0)
        options->output = NULL;
    if (!options->format && options->output)
        options->format = format_by_extension(options->output);

    struct error *error = check_target(options);
    if (!error)
        error = check_view(options, shapes_report);
    if (error)
        return error;
    choose_length(options);
    if (!options->format && (shapes_report || view->threads || options->diff))
        options->format = &formats[FORMAT_REPORT];
    else if (!options->format && view->group)
        options->format = &formats[FORMAT_STACKS];
    return NULL;
}
