/* Fills a profile from the target, and writes it in the chosen format. */
#include "show.h"

#include "file_part.h"
#include "file_target.h"
#include "hstack/base/cleanup.h"
#include "message.h"
#include "observers.h"
#include "remarks.h"
#include "repeat.h"
#include "tasks.h"

#include <errno.h>
#include <sys/ioctl.h>

struct loaded {
    struct profile *profile;
    struct image_store *store;
};

struct showing {
    struct options *options;
    struct output output;
    struct loaded target, baseline;
    struct loaded file;          /* the whole of one that is cut */
    const struct profile *whole; /* if set, the target is its `range` */
    struct time_range range;
    struct view_stream *stream;
    bool has_result;
    bool output_failed; /* the error has been printed */
    int status;
};

static struct loaded loaded_new(const struct options *options)
{
    struct profile *profile = profile_new();
    return (struct loaded){profile, image_store_new(profile, &options->debug)};
}

static bool fail(struct showing *showing, struct error *error)
{
    if (error && showing->status == EXIT_SUCCESS)
        showing->status = EXIT_UNREAD;
    return message_error(error);
}

static struct view_options view_for(const struct showing *showing, FILE *out)
{
    struct view_options view = showing->options->view;
    struct winsize size = {0};
    const char *terminal = getenv("TERM"), *no_color = getenv("NO_COLOR");
    view.baseline = showing->baseline.profile;
    if (out && isatty(fileno(out))) {
        view.width = ioctl(fileno(out), TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
        view.color = terminal && strcmp(terminal, "dumb") != 0 && !(no_color && *no_color);
    }
    return view;
}

static void choose_live_format(struct showing *showing)
{
    struct options *options = showing->options;
    if (options->format || options->file || options->top)
        return;
    bool is_piped = !options->output && !options->command && !isatty(STDOUT_FILENO);
    options->adds_report = options->sampling && is_piped && !options->quiet;
    options->format = format_default(options->sampling && !is_piped);
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat x, y;
    return a && b && stat(a, &x) == 0 && stat(b, &y) == 0 && S_ISREG(x.st_mode) && x.st_dev == y.st_dev &&
           x.st_ino == y.st_ino;
}

struct error *show_check_destination(const struct options *options)
{
    const struct format *format = options->format;
    if (format_has(format, FORMAT_IS_BINARY) && !options->output && isatty(STDOUT_FILENO))
        return error_new(EINVAL, "-f %s is binary: give -o FILE, or redirect it", format->name);
    /* A file that is written in place keeps its predecessor as FILE.old. */
    AUTO_FREE char *replaced =
        options->output
            ? text_format("%s%s", options->output, format_has(format, FORMAT_WRITTEN_IN_PLACE) ? ".old" : "")
            : NULL;
    if (is_same_file(replaced, options->file) || is_same_file(replaced, options->diff))
        return error_new(EINVAL, "-o %s would replace the file that is being read. Give another name.",
                         options->output);
    if (options->output && !format_may_replace(format, options->output))
        return error_new(EINVAL,
                         "-o %s would destroy data of another kind. Give another name, or remove it first.",
                         options->output);
    return NULL;
}

/* Some formats are written while the profile fills. The others say what it must keep. */
static struct error *prepare_view(struct showing *showing)
{
    const struct options *options = showing->options;
    const struct format *format = options->format;
    struct profile *profile = showing->target.profile;
    bool streams = format && format->open_stream && (options->sampling || !format->write);
    profile->tasks_wanted = tasks_wanted_by(options);
    profile->keeps_samples = !streams && format_has(format, FORMAT_NEEDS_SAMPLES);
    bool shows_sections = !format || options->adds_report || format_has(format, FORMAT_SHOWS_SECTIONS);
    bool shows_stalls = options->view.stalls || request_has_overview(&options->view) ||
                        format_has(format, FORMAT_NEEDS_SAMPLES);
    profile->keeps_timelines = shows_sections && shows_stalls && !options->top && !showing->whole;

    struct error *error =
        streams || options->every || options->repeat ? output_begin(&showing->output) : NULL;
    if (error || !streams)
        return error;
    return format->open_stream(showing->output.stream, profile, &options->view, &showing->stream);
}

static bool load_file(struct showing *showing, struct loaded *loaded, const char *path)
{
    return !fail(showing, file_target_load(loaded->profile, loaded->store, path, showing->options)) ||
           loaded->profile->tallies.count;
}

static bool load_whole(struct showing *showing)
{
    showing->file = loaded_new(showing->options);
    showing->file.profile->keeps_timelines = true;
    if (!load_file(showing, &showing->file, showing->options->file))
        return false;
    showing->whole = showing->file.profile;
    if (!message_error(file_part_range(showing->options, showing->whole, &showing->range)))
        return true;
    showing->status = EXIT_USAGE;
    return false;
}

static void fill_from_whole(struct showing *showing)
{
    struct view_options view = view_for(showing, showing->output.stream);
    if (showing->options->every)
        file_part_write_intervals(showing->output.stream, showing->options, &view, showing->whole,
                                  showing->range);
    else
        part_fill(showing->target.profile, showing->whole, showing->range);
}

static struct run_observer *new_observer(struct showing *showing, const struct view_options *view)
{
    const struct options *options = showing->options;
    if (options->top)
        return top_observer_new(view);
    if (options->every)
        return every_observer_new(showing->output.stream, view);
    bool is_in_foreground = isatty(STDERR_FILENO) && tcgetpgrp(STDERR_FILENO) == getpgrp();
    bool shares_terminal = options->command || (showing->stream && view->width);
    return progress_observer_new(&showing->output, options->sampling && !options->quiet && is_in_foreground &&
                                                       !shares_terminal);
}

/* False if there is nothing to show. */
static bool run_live(struct showing *showing)
{
    struct profile *profile = showing->target.profile;
    struct view_options view = view_for(showing, showing->output.stream);
    AUTO_FREE struct run_observer *observer = new_observer(showing, &view);
    struct run_outcome outcome = live_run(showing->options, profile, showing->target.store, observer);
    showing->output_failed = outcome.observer_failed;
    showing->status = outcome.status ?: showing->status;
    return outcome.started &&
           (profile->tallies.count || outcome.status != EXIT_UNREAD || showing->options->command);
}

static struct error *write_view(struct showing *showing)
{
    struct options *options = showing->options;
    const struct profile *profile = showing->target.profile;
    if (!options->format)
        options->format = format_default(!profile->run.single);
    tasks_prepare_view(showing->target.profile, options);
    struct error *error = output_begin(&showing->output);
    if (error)
        return error;
    struct view_options view = view_for(showing, showing->output.stream);
    return options->format->write(showing->output.stream, profile, &view);
}

static void close_stream(struct showing *showing)
{
    /* A write error has ended the run, and was printed then. */
    showing->output_failed |= ferror(showing->output.stream) != 0;
    fail(showing, showing->stream->close(showing->stream));
    if (showing->has_result && !showing->output_failed &&
        format_has(showing->options->format, FORMAT_WRITTEN_IN_PLACE))
        showing->output_failed = fail(showing, output_publish(&showing->output));
}

static void write_remarks(struct showing *showing)
{
    const struct options *options = showing->options;
    if (options->adds_report) {
        struct view_options view = view_for(showing, stderr);
        fail(showing, format_default(true)->write(stderr, showing->target.profile, &view));
    } else if (!format_has(options->format, FORMAT_IS_PROSE) || options->every) {
        remark_notes(showing->target.profile, options);
    }
    if (options->output && !options->quiet && isatty(STDERR_FILENO))
        message("wrote %s (%s)", options->output, options->format->name);
}

static bool fill_profile(struct showing *showing)
{
    const struct options *options = showing->options;
    if (options->diff) {
        showing->baseline = loaded_new(options);
        if (!load_file(showing, &showing->baseline, options->diff))
            return false;
    }
    if ((file_part_is_wanted(options) && !load_whole(showing)) || fail(showing, prepare_view(showing)))
        return false;
    if (showing->whole) {
        fill_from_whole(showing);
        return true;
    }
    if (options->repeat) {
        struct view_options view = view_for(showing, showing->output.stream);
        showing->status = repeat_command(options, showing->output.stream, &view);
        return true;
    }
    return options->file ? load_file(showing, &showing->target, options->file) : run_live(showing);
}

int show(struct options *options)
{
    return show_part(options, NULL, (struct time_range){0});
}

int show_part(struct options *options, const struct profile *whole, struct time_range range)
{
    /* The profiles live until the exit, which frees a million objects faster than we could. */
    static struct showing showing;
    showing = (struct showing){options, .whole = whole, .range = range};
    choose_live_format(&showing);
    if (message_error(show_check_destination(options)))
        return EXIT_USAGE;
    showing.target = loaded_new(options);
    if (!fail(&showing, output_open(&showing.output, options->output, options->command ? stderr : stdout)))
        showing.has_result = fill_profile(&showing);
    if (showing.stream)
        close_stream(&showing);
    else if (showing.has_result && !options->top && !options->every && !options->repeat)
        showing.output_failed = fail(&showing, write_view(&showing));

    bool is_complete = showing.has_result && !showing.output_failed;
    if (!fail(&showing, output_close(&showing.output, is_complete)) && is_complete && !options->top)
        write_remarks(&showing);
    return showing.status;
}
