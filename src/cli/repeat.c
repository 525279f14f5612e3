/* -r: the same command several times. */
#include "hstack/base/clock.h"
#include "hstack/base/text.h"
#include "hstack/view/json_value.h"
#include "hstack/view/run_table.h"
#include "modes.h"
#include "process_state.h"

#include <inttypes.h>
#include <signal.h>

#define LONGER_THAN_ANY_RUN (1000000 * SECOND)

struct tries {
    struct run_table *table;
    uint64_t count, failures;
    int status; /* of the last run that failed */
};

/* Unlike live_run_advance, this notices the end at once even if it comes just before the wait. */
static void await_end(const struct live_run *run)
{
    sigset_t child, before;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child, &before);
    for (uint64_t now;
         !command_has_ended(&run->command) && !interrupt_signal() && (now = clock_now()) < run->deadline;) {
        struct timespec pause = clock_timespec(MIN(run->deadline - now, SECOND / 10));
        sigtimedwait(&child, NULL, &pause);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
}

/* False if there should be no more runs. One that was cut short would spoil the means, and is left out. */
static bool run_once(const struct options *options, struct tries *tries)
{
    struct profile *profile = profile_new();
    struct image_store *store = image_store_new(profile, &options->debug);
    struct live_run run;
    bool started = live_run_start(&run, options, store);
    if (started) {
        await_end(&run);
        usage_monitor_read(run.monitor);
        uint64_t elapsed = profile->total.wall_ns;
        live_run_finish(&run);
        profile->total.wall_ns = elapsed; /* without hstack's own clearing up */
    }
    bool counts = started && !interrupt_signal();
    if (counts) {
        run_table_add(tries->table, profile);
        tries->count++;
        tries->failures += run.status != 0;
    }
    if (run.status)
        tries->status = run.status;
    else if (interrupt_signal())
        tries->status = 128 + interrupt_signal();
    image_store_free(store);
    profile_free(profile);
    return counts;
}

static void write_text(FILE *out, const struct options *options, const struct tries *tries,
                       const struct view_options *view)
{
    for (char **word = options->command; *word; word++) {
        text_write(out, *word);
        fputs(word[1] ? " " : ": ", out);
    }
    fprintf(out, "%" PRIu64 " run%s", tries->count, plural(tries->count));
    if (tries->failures)
        fprintf(out, ", of which %" PRIu64 " failed", tries->failures);
    fputs("\n\n", out);
    run_table_write(out, tries->table, view);
}

static void write_json(FILE *out, const struct tries *tries)
{
    struct json_object *line = json_line_new();
    put_number(line, "runs", tries->count);
    put_number(line, "failed_runs", tries->failures);
    run_table_json(tries->table, line);
    json_line_write(out, line);
}

int repeat_show(const struct options *options, FILE *out, const struct view_options *view)
{
    struct tries tries = {.table = run_table_new()};
    /* No stack is shown, and taking them would only disturb the runs. */
    struct options unsampled = *options;
    unsampled.sampler.interval = LONGER_THAN_ANY_RUN;
    unsampled.sample_on = NULL;
    while (tries.count < options->repeat && run_once(&unsampled, &tries))
        continue;
    if (tries.count && options->format == &formats[FORMAT_JSON])
        write_json(out, &tries);
    else if (tries.count)
        write_text(out, options, &tries, view);
    run_table_free(tries.table);
    return tries.status;
}
