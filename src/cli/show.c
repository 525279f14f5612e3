#include "show.h"

#include "file_target.h"
#include "hstack/base/cleanup.h"
#include "hstack/recording/recording.h"
#include "hstack/view/stacks.h"
#include "message.h"
#include "modes.h"
#include "output.h"
#include "remarks.h"

#include <errno.h>
#include <sys/ioctl.h>

#define PROGRESS_INTERVAL (SECOND / 5)

struct loaded {
    struct profile *profile;
    struct image_store *store;
};

struct showing {
    struct options *options;
    struct output output;
    struct loaded target, baseline;
    struct recording_writer *recorder;
    struct stacks_stream *stream;
    bool has_result, is_spoilt;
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
    options->format = &formats[!options->sampling || is_piped ? FORMAT_STACKS : FORMAT_REPORT];
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat x, y;
    return a && b && stat(a, &x) == 0 && stat(b, &y) == 0 && S_ISREG(x.st_mode) && x.st_dev == y.st_dev &&
           x.st_ino == y.st_ino;
}

static struct error *check_destination(const struct options *options)
{
    const struct format *format = options->format;
    if (format && format->is_binary && !options->output && isatty(STDOUT_FILENO))
        return error_new(EINVAL, "-f %s is binary: give -o FILE, or redirect it", format->name);
    if (format != &formats[FORMAT_RECORDING] &&
        (is_same_file(options->output, options->file) || is_same_file(options->output, options->diff)))
        return error_new(EINVAL, "-o %s would replace the file that is being read. Give another name.",
                         options->output);
    return NULL;
}

/* Some formats are written as the profile fills; the others say what it must keep. */
static struct error *start_listening(struct showing *showing)
{
    const struct options *options = showing->options;
    struct profile *profile = showing->target.profile;
    bool records = options->format == &formats[FORMAT_RECORDING];
    bool streams = options->format == &formats[FORMAT_STACKS] && options->sampling && !options->view.group;
    profile->keeps_samples = options->format && options->format->needs_samples && !streams &&
                             !(options->view.group && options->format == &formats[FORMAT_STACKS]);

    struct error *error =
        records || streams || options->every || options->repeat ? output_begin(&showing->output) : NULL;
    if (!error && streams)
        showing->stream = stacks_stream_open(profile, showing->output.stream, options->view.states);
    return !error && records
               ? recording_writer_open(profile, fileno(showing->output.stream), &showing->recorder)
               : error;
}

static bool load_file(struct showing *showing, struct loaded *loaded, const char *path)
{
    return !fail(showing, file_target_load(loaded->store, path, showing->options)) ||
           loaded->profile->tallies.count;
}

static void drive(struct showing *showing, struct live_run *run)
{
    const struct options *options = showing->options;
    FILE *out = showing->output.stream;
    struct view_options view = view_for(showing, out);
    if (options->every || options->top) {
        showing->is_spoilt = fail(showing, options->top ? top_show(run, &view) : every_show(run, out, &view));
        return;
    }
    bool shows_progress = options->sampling && !options->quiet && !options->command &&
                          isatty(STDERR_FILENO) && tcgetpgrp(STDERR_FILENO) == getpgrp() &&
                          !(showing->stream && view.width);
    while (live_run_advance(run, shows_progress ? clock_now() + PROGRESS_INTERVAL : NEVER))
        remark_progress(run);
    message_clear_progress();
}

static bool run_live(struct showing *showing)
{
    struct live_run run;
    bool started = live_run_start(&run, showing->options, showing->target.store);
    if (started) {
        if (!showing->recorder || !fail(showing, output_publish(&showing->output)))
            drive(showing, &run);
        live_run_finish(&run);
    }
    showing->status = run.status ? run.status : showing->status;
    return started &&
           (showing->target.profile->tallies.count || run.status != EXIT_UNREAD || showing->options->command);
}

static void write_view(struct showing *showing)
{
    struct options *options = showing->options;
    const struct profile *profile = showing->target.profile;
    if (!options->format)
        options->format = &formats[profile->run.single ? FORMAT_STACKS : FORMAT_REPORT];
    view_writer *write = options->format->write;
    if (write == view_stacks)
        write = options->view.group ? view_grouped_stacks : options->as_gstack ? view_gstack : write;

    if (write && !showing->stream) {
        showing->is_spoilt = fail(showing, output_begin(&showing->output));
        struct view_options view = view_for(showing, showing->output.stream);
        showing->is_spoilt =
            showing->is_spoilt || fail(showing, write(showing->output.stream, profile, &view));
    }
}

static void close_output(struct showing *showing)
{
    /* A failure while streaming has been told. */
    showing->is_spoilt |= showing->stream && ferror(showing->output.stream);
    stacks_stream_close(TAKE(showing->stream));
    if (showing->recorder) {
        fail(showing, recording_writer_close(TAKE(showing->recorder)));
        showing->is_spoilt |= showing->has_result && fail(showing, output_publish(&showing->output));
    }
    showing->is_spoilt |=
        fail(showing, output_close(&showing->output, showing->has_result && !showing->is_spoilt));
}

static void say_the_rest(struct showing *showing)
{
    const struct options *options = showing->options;
    if (options->adds_report) {
        struct view_options view = view_for(showing, stderr);
        fail(showing, view_report(stderr, showing->target.profile, &view));
    } else if (options->format != &formats[FORMAT_REPORT] || options->every) {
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
    if (fail(showing, start_listening(showing)))
        return false;
    if (options->repeat) {
        struct view_options view = view_for(showing, showing->output.stream);
        showing->status = repeat_show(options, showing->output.stream, &view);
        return true;
    }
    return options->file ? load_file(showing, &showing->target, options->file) : run_live(showing);
}

int show(struct options *options)
{
    /* The profiles live until the exit, which frees a million objects faster than we could. */
    static struct showing showing;
    showing.options = options;
    choose_live_format(&showing);
    if (message_error(check_destination(options)))
        return EXIT_USAGE;
    showing.target = loaded_new(options);
    if (!fail(&showing, output_open(&showing.output, options->output, options->command ? stderr : stdout)))
        showing.has_result = fill_profile(&showing);
    if (showing.has_result && !options->top && !options->every && !options->repeat)
        write_view(&showing);
    close_output(&showing);
    if (showing.has_result && !showing.is_spoilt && !options->top)
        say_the_rest(&showing);
    return showing.status;
}
