/* Runs a live target from its opening to the end of its command. */
#include "live_run.h"

#include "command.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/os/child.h"
#include "hstack/source/event_sampler.h"
#include "hstack/source/unsampled_command.h"
#include "message.h"
#include "process_state.h"

#include <errno.h>
#include <sys/utsname.h>

/* A signal that comes just before a sleep is noticed after this long at most. */
#define LONGEST_SLEEP (SECOND / 10)
/* Keeps the usage figures of a killed recording less than a second old. */
#define USAGE_INTERVAL (700 * MILLISECOND)

struct run_driver {
    struct live_run run;
    struct run_outcome outcome;
    struct selection selection;
    struct source *source;
    struct command command;
    uint64_t usage_due_at;
};

static bool fail(struct run_driver *driver, struct error *error, int status)
{
    if (error)
        driver->outcome.status = status;
    return message_error(error);
}

static void report_failures(struct run_driver *driver)
{
    VECTOR_FOR_EACH (failure, &driver->source->failures)
        fail(driver, *failure, EXIT_UNREAD);
    driver->source->failures.count = 0;
}

static struct error *open_source(const struct run_driver *driver, struct image_store *store,
                                 struct source **source)
{
    const struct options *options = driver->run.options;
    /* -r shows no stacks, and taking them would disturb the runs. */
    if (options->repeat) {
        *source = unsampled_command_open(driver->run.profile, driver->command.pid);
        return NULL;
    }
    if (!options->sample_on)
        return sampler_open(driver->run.profile, store, &driver->selection, &options->sampler, source);
    struct error *error = event_sampler_open(driver->run.profile, store, &driver->selection,
                                             options->sample_on, options->period, source);
    if (!error)
        event_sampler_limit(*source, options->sampler.count);
    return error;
}

static enum counters_shown counters_shown(const struct options *options)
{
    if (options->repeat)
        return COUNTERS_TOTALS;
    if (options->view.threads)
        return COUNTERS_TABLE;
    bool has_short_table =
        options->top || options->adds_report ||
        (format_has(options->format, FORMAT_SHOWS_THREADS) && request_has_overview(&options->view));
    bool has_all = format_has(options->format, FORMAT_NEEDS_COUNTERS);
    /* Samples of an event do not give the CPU time of exited children, so inherited counters must. */
    if (options->sample_on && (has_all || has_short_table))
        return COUNTERS_TABLE;
    return has_all ? COUNTERS_THREADS : has_short_table ? COUNTERS_SUMMARY : COUNTERS_NONE;
}

static bool shows_process_facts(const struct options *options)
{
    bool is_arranged = !options->sampling && !options->output && isatty(STDOUT_FILENO);
    return !options->repeat && !options->watch.is_wanted &&
           (is_arranged || options->view.sort_count || counters_shown(options) != COUNTERS_NONE);
}

/* False if there is nothing to sample. */
static bool open_target(struct run_driver *driver, struct image_store *store)
{
    struct live_run *run = &driver->run;
    const struct options *options = run->options;
    if (options->command && fail(driver, command_prepare(&driver->command, options->command), EXIT_UNREAD))
        return false;
    if (!options_select_processes(options))
        driver->selection =
            (struct selection){.pids = {&driver->command.pid, 1}, .children = true, .starts_at_exec = true};

    struct error *error = NULL;
    /* A capture takes its figures from the samples. */
    if (options->sampling && !options->watch.is_wanted)
        error = usage_monitor_open(run->profile, &driver->selection, options->events, counters_shown(options),
                                   &run->monitor);
    struct source *source = NULL;
    if (!error)
        error = open_source(driver, store, &source);
    if (error) {
        fail(driver, error, error->code == EINVAL ? EXIT_USAGE : EXIT_UNREAD);
        return false;
    }
    driver->source = source;
    struct utsname system;
    run->profile->run.host = uname(&system) == 0 ? text_intern(system.nodename) : NULL;
    if (shows_process_facts(options))
        run->processes = process_monitor_open(run->profile, &driver->selection);
    report_failures(driver);
    return run->profile->processes.count || driver->outcome.status == EXIT_SUCCESS ||
           driver->selection.starts_at_exec;
}

static void close_target(struct run_driver *driver)
{
    if (driver->source) {
        report_failures(driver);
        driver->source->close(driver->source);
    }
    if (driver->run.monitor) {
        usage_monitor_read(driver->run.monitor);
        usage_monitor_close(driver->run.monitor);
    }
    process_monitor_close(driver->run.processes);
}

void live_run_read_usage(const struct live_run *run)
{
    usage_monitor_read(run->monitor);
    if (run->processes)
        process_monitor_read(run->processes);
}

static bool should_end(const struct run_driver *driver, uint64_t now)
{
    /* A command gets Ctrl-C from the terminal too, and decides for itself whether to end. */
    bool is_interrupted = interrupt_signal() && !(driver->selection.starts_at_exec && interrupt_is_shared());
    return driver->source->finished || now >= driver->run.deadline || is_interrupted ||
           (driver->command.pid && child_has_ended(driver->command.pid));
}

static void advance(struct run_driver *driver, uint64_t until)
{
    struct live_run *run = &driver->run;
    until = MIN(MIN(until, run->deadline), clock_now() + LONGEST_SLEEP);
    bool failed = fail(driver, driver->source->advance(driver->source, until), EXIT_UNREAD);
    report_failures(driver);
    uint64_t now = clock_now();
    if (now >= driver->usage_due_at) {
        live_run_read_usage(run);
        driver->usage_due_at = now + USAGE_INTERVAL;
    }
    run->source_finished = driver->source->finished;
    run->is_over = failed || should_end(driver, now);
}

static void sample_to_the_end(struct run_driver *driver, struct run_observer *observer)
{
    struct live_run *run = &driver->run;
    run->started_at = clock_now();
    run->deadline = run->options->duration ? run->started_at + run->options->duration : NEVER;
    bool writes_usage = run->monitor && format_has(run->options->format, FORMAT_WRITTEN_IN_PLACE);
    driver->usage_due_at = writes_usage ? run->started_at + USAGE_INTERVAL : NEVER;

    observer->due_at = NEVER;
    struct error *error = observer->start ? observer->start(observer, run) : NULL;
    bool has_started = !error;
    while (!error && !run->is_over) {
        advance(driver, observer->due_at);
        if (observer->update && (run->is_over || clock_now() >= observer->due_at))
            error = observer->update(observer, run);
    }
    if (has_started && observer->finish)
        observer->finish(observer, run);
    driver->outcome.observer_failed = fail(driver, error, EXIT_UNREAD);
}

/* Whether another tracer held every thread that was looked at. */
static bool is_all_traced(const struct profile *profile)
{
    VECTOR_FOR_EACH (tally, &profile->tallies)
        if ((*tally)->key.trace->end != TRACE_TRACED && (*tally)->key.trace->end != TRACE_UNSAMPLED_TRACED)
            return false;
    return profile->tallies.count;
}

/* Whether a single snapshot failed to get some thread's stack. A stop that was declined is no failure. */
static bool has_unread_thread(const struct profile *profile)
{
    VECTOR_FOR_EACH (tally, &profile->tallies)
        if ((*tally)->key.trace->end == TRACE_TRACED || (*tally)->key.trace->end == TRACE_NOT_STOPPED)
            return profile->run.single;
    return false;
}

struct run_outcome live_run(const struct options *options, struct profile *profile, struct image_store *store,
                            struct run_observer *observer)
{
    struct run_driver driver = {.run = {options, profile}, .selection = options->selection};
    if (options->sampling)
        process_state_catch_interrupts(options->command);
    bool is_open = open_target(&driver, store);
    driver.outcome.started = is_open && !(options->command && message_error(command_start(&driver.command)));
    if (driver.outcome.started)
        sample_to_the_end(&driver, observer);
    close_target(&driver);

    if (is_all_traced(profile) || has_unread_thread(profile))
        driver.outcome.status = EXIT_UNREAD;
    int command_status = driver.command.pid ? command_wait(&driver.command) : EXIT_SUCCESS;
    if (is_open && command_status)
        driver.outcome.status = command_status;
    return driver.outcome;
}
