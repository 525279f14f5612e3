/* Prints notes and hints on standard error, for formats that have no place for them. */
#include "remarks.h"

#include "hstack/analysis/gaps.h"
#include "hstack/base/cleanup.h"
#include "message.h"

#include <inttypes.h>

enum { NOTABLE_UNSAMPLED_PERCENT = 10 };

static void hint_at_on_cpu(const struct profile *profile, const struct options *options)
{
    if (!format_has(options->format, FORMAT_IS_FLAME_GRAPH) || options->view.states != ALL_STATES ||
        profile->run.single || options->quiet || !isatty(STDERR_FILENO))
        return;
    double waiting = amount_share(profile_amount(profile, OFF_CPU), profile_amount(profile, ALL_STATES));
    if (waiting > 50)
        message("%.0f%% of the snapshots are of waiting threads; --on-cpu leaves them out", waiting);
}

static void explain_emptiness(const struct profile *profile, const struct options *options)
{
    enum state_filter states = options->view.states;
    if (profile_amount(profile, states).count || options->every || options->repeat || options->view.threads)
        return;
    if (profile->run.sampled_event && states == OFF_CPU)
        message("samples of an event show no waiting: for --off-cpu, sample by time");
    else if (profile_amount(profile, ALL_STATES).count)
        message(states == ON_CPU ? "no thread was on a CPU" : "no thread was waiting");
    else
        message("no snapshot was taken. A longer run may catch some.");
}

/* A small share is normal, as when the kernel wakes an idle CPU. */
static void explain_unsampled(const struct profile *profile, const struct options *options)
{
    if (options->quiet || options->every || options->view.states == OFF_CPU)
        return;
    CLEANUP(unsampled_free) struct unsampled unsampled = unsampled_find(profile);
    VECTOR_FOR_EACH (cause, &unsampled.causes) {
        double share = amount_share(cause->amount, unsampled.on_cpu);
        if (share >= NOTABLE_UNSAMPLED_PERCENT && isatty(STDERR_FILENO))
            message("%.0f%% of the time on CPU is [unsampled]: %s", share, cause->key);
    }
}

void remark_notes(const struct profile *profile, const struct options *options)
{
    const struct run_facts *run = &profile->run;
    VECTOR_FOR_EACH (note, &profile->notes)
        message("%s", *note);
    VECTOR_FOR_EACH (module, &profile->modules)
        if ((*module)->problem && (*module)->sites.count)
            message("%s: %s", (*module)->path, (*module)->problem);
    if (run->unreadable_processes)
        message("%" PRIu64 " process%s may not be read by this user. Run with sudo to see all.",
                run->unreadable_processes, run->unreadable_processes == 1 ? "" : "es");
    if (run->lost_samples)
        message("%" PRIu64 " samples were lost", run->lost_samples);
    explain_emptiness(profile, options);
    explain_unsampled(profile, options);
    hint_at_on_cpu(profile, options);
}
