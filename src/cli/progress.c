/* The observer of an ordinary run: puts a recording's file in place, and shows the progress line. */
#include "hstack/base/cleanup.h"
#include "message.h"
#include "observers.h"

#include <inttypes.h>

#define PROGRESS_INTERVAL (SECOND / 5)

struct progress_observer {
    struct run_observer base; /* first, so that free() takes its address */
    struct output *output;
    bool shows_progress;
};

static struct error *start(struct run_observer *base, struct live_run *run)
{
    struct progress_observer *observer = CONTAINER_OF(base, struct progress_observer, base);
    if (observer->shows_progress)
        base->due_at = run->started_at + PROGRESS_INTERVAL;
    return format_has(run->options->format, FORMAT_WRITTEN_IN_PLACE) ? output_publish(observer->output)
                                                                     : NULL;
}

static char *describe_progress(const struct live_run *run)
{
    const struct options *options = run->options;
    double seconds = (double)(clock_now() - run->started_at) / (double)SECOND;
    if (options->sampler.count && !options->sample_on)
        return text_format("%" PRIu64 " of %" PRIu64 " snapshots", run->profile->run.ticks,
                           options->sampler.count);
    if (options->duration)
        return text_format("%.1f of %.1f s", seconds, (double)options->duration / (double)SECOND);
    return text_format("%.1f s", seconds);
}

static struct error *update(struct run_observer *base, struct live_run *run)
{
    if (run->is_over) {
        message_clear_progress();
        return NULL;
    }
    AUTO_FREE char *progress = describe_progress(run);
    message_progress("hstack: sampling, %s; Ctrl-C shows the result", progress);
    base->due_at = clock_now() + PROGRESS_INTERVAL;
    return NULL;
}

struct run_observer *progress_observer_new(struct output *output, bool shows_progress)
{
    return &NEW(struct progress_observer, {start, update}, output, shows_progress)->base;
}
