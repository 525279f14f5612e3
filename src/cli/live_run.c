#include "live_run.h"

#include "hstack/base/cleanup.h"
#include "hstack/source/event_sampler.h"
#include "message.h"
#include "process_state.h"

#include <errno.h>

/* A signal that comes just before a sleep is noticed after this long at most. */
#define LONGEST_SLEEP (SECOND / 10)
#define RECORDING_USAGE_INTERVAL (700 * MILLISECOND)

static bool fail(struct live_run *run, struct error *error, int status)
{
    if (error)
        run->status = status;
    return message_error(error);
}

static void report_failures(struct live_run *run)
{
    VECTOR_FOR_EACH (failure, &run->source->failures)
        fail(run, *failure, EXIT_UNREAD);
    run->source->failures.count = 0;
}

static enum counters_shown counters_shown(const struct options *options)
{
    if (options->repeat)
        return COUNTERS_TOTALS;
    if (options->view.threads)
        return COUNTERS_TABLE;
    if (options->top || options->adds_report)
        return COUNTERS_SUMMARY;
    /* Only the report's overview has a table of threads. */
    enum counters_shown shown = options->format->counters;
    return shown == COUNTERS_SUMMARY && !request_has_overview(&options->view) ? COUNTERS_NONE : shown;
}

static bool is_ready(struct live_run *run, struct image_store *store)
{
    const struct options *options = run->options;
    if (options->command && fail(run, command_prepare(&run->command, options->command), EXIT_UNREAD))
        return false;
    if (!options_select_processes(options))
        run->selection =
            (struct selection){.pids = {&run->command.pid, 1}, .children = true, .starts_at_exec = true};

    struct error *error = options->sampling
                              ? usage_monitor_open(run->profile, &run->selection, options->events,
                                                   counters_shown(options), &run->monitor)
                              : NULL;
    if (!error && options->sample_on)
        error = event_sampler_open(store, &run->selection, options->sample_on, options->period, &run->source);
    else if (!error)
        error = sampler_open(store, &run->selection, &options->sampler, &run->source);
    if (fail(run, error, error && error->code == EINVAL ? EXIT_USAGE : EXIT_UNREAD))
        return false;
    if (options->sample_on)
        event_sampler_limit(run->source, options->sampler.count);
    report_failures(run);
    return run->profile->processes.count || run->status == EXIT_SUCCESS || run->selection.starts_at_exec;
}

static void close_parts(struct live_run *run)
{
    if (run->source) {
        report_failures(run);
        struct source *source = TAKE(run->source);
        source->close(source);
    }
    if (run->monitor) {
        usage_monitor_read(run->monitor);
        usage_monitor_close(TAKE(run->monitor));
    }
}

bool live_run_start(struct live_run *run, const struct options *options, struct image_store *store)
{
    *run = (struct live_run){options, image_store_profile(store), options->selection};
    if (options->sampling)
        process_state_catch_interrupts(options->command);
    bool ready = is_ready(run, store);
    if (ready && !(options->command && message_error(command_start(&run->command)))) {
        run->started_at = run->measured_at = clock_now();
        run->deadline = options->duration ? run->started_at + options->duration : NEVER;
        return true;
    }
    close_parts(run);
    int command_status = run->command.pid ? command_wait(&run->command) : 0;
    run->status = ready ? command_status : run->status;
    return false;
}

static bool is_over(struct live_run *run, uint64_t now)
{
    /* A command gets Ctrl-C from the terminal too, and it is the command's to say what that means. */
    bool is_interrupted = interrupt_signal() && !(run->selection.starts_at_exec && interrupt_is_shared());
    return run->source->finished || now >= run->deadline || is_interrupted ||
           (run->command.pid && command_has_ended(&run->command));
}

bool live_run_advance(struct live_run *run, uint64_t until)
{
    bool records = run->options->format == &formats[FORMAT_RECORDING];
    for (uint64_t now = clock_now(); !run->stopped && now < until;) {
        uint64_t pause_at = MIN(MIN(until, run->deadline), now + LONGEST_SLEEP);
        run->stopped = fail(run, run->source->advance(run->source, pause_at), EXIT_UNREAD);
        report_failures(run);
        now = clock_now();
        if (records && run->monitor && now - run->measured_at >= RECORDING_USAGE_INTERVAL) {
            usage_monitor_read(run->monitor);
            run->measured_at = now;
        }
        run->stopped |= is_over(run, now);
    }
    return !run->stopped;
}

static bool is_all_traced(const struct profile *profile)
{
    VECTOR_FOR_EACH (tally, &profile->tallies)
        if ((*tally)->key.trace->end != TRACE_TRACED)
            return false;
    return profile->tallies.count;
}

void live_run_finish(struct live_run *run)
{
    close_parts(run);
    if (is_all_traced(run->profile))
        run->status = EXIT_UNREAD;
    if (run->command.pid) {
        int status = command_wait(&run->command);
        run->status = status ? status : run->status;
    }
}
