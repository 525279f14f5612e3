/* Derives rates, ratios and a verdict from a thread's usage and counts. */
#include "hstack/analysis/figures.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/text.h"

#include <math.h>
#include <strings.h>

static const char *const CYCLES[] = {"cycles", "cpu-cycles", NULL};
static const char *const INSTRUCTIONS[] = {"instructions", NULL};
static const char *const CACHE_REFERENCES[] = {"cache-references", NULL};
static const char *const CACHE_MISSES[] = {"cache-misses", NULL};
static const char *const BRANCHES[] = {"branches", "branch-instructions", NULL};
static const char *const BRANCH_MISSES[] = {"branch-misses", NULL};

const char *event_label(const struct event *event)
{
    AUTO_FREE char *label = text_format("%s%s", event->name, event->user_only ? ":u" : "");
    return text_intern(label);
}

/* What follows the name, such as ":u"; NULL if the event has none of these names. */
static const char *modifier_if_named(const struct event *event, const char *const *names)
{
    size_t length = strcspn(event->name, ":");
    for (; *names; names++)
        if (strlen(*names) == length && strncasecmp(event->name, *names, length) == 0)
            return event->user_only ? ":u" : event->name + length;
    return NULL;
}

/* Both events must have the same modifier, such as :u. A NULL thread stands for the total. */
static double ratio(const struct profile *profile, const struct thread *thread, const char *const *over,
                    const char *const *under)
{
    const struct event *events = profile->events.items;
    if (thread && !thread->counts)
        return NAN;
    for (size_t i = 0; i < profile->events.count; i++) {
        const char *side = modifier_if_named(&events[i], over);
        for (size_t j = 0; side && j < profile->events.count; j++) {
            const char *other_side = modifier_if_named(&events[j], under);
            const struct event_count *top = thread ? &thread->counts[i] : &events[i].total;
            const struct event_count *bottom = thread ? &thread->counts[j] : &events[j].total;
            if (other_side && strcmp(side, other_side) == 0 && top->known && bottom->known && bottom->value)
                return (double)top->value / (double)bottom->value;
        }
    }
    return NAN;
}

/* Threads are read one after another, so one that lived through the whole run uses its own elapsed time. */
static double span_of(const struct profile *profile, const struct usage *usage)
{
    uint64_t run = profile->total.wall_ns;
    uint64_t span = usage->wall_ns >= run - run / 10 ? usage->wall_ns : run;
    return usage->known && span ? (double)span : NAN;
}

static struct figures compute_figures(const struct profile *profile, const struct thread *thread)
{
    const struct usage *usage = thread ? &thread->usage : &profile->total;
    double span = span_of(profile, usage), percent = 100 / span, per_second = (double)SECOND / span;
    bool is_divided = usage->user_ns + usage->system_ns > 0 || usage->cpu_ns == 0;
    if (usage->from_samples) {
        is_divided = false;
        per_second = NAN;
    }
    return (struct figures){
        .cpu_percent = (double)usage->cpu_ns * percent,
        .user_percent = is_divided ? (double)usage->user_ns * percent : NAN,
        .system_percent = is_divided ? (double)usage->system_ns * percent : NAN,
        .queued_percent = usage->queued_known ? (double)usage->queued_ns * percent : NAN,
        .throttled_percent =
            usage->from_samples ? NAN : (double)MIN(usage->throttled_ns, usage->wall_ns) * percent,
        .faults_per_second = (double)(usage->minor_faults + usage->major_faults) * per_second,
        .switches_per_second = (double)usage->switches * per_second,
        .ipc = ratio(profile, thread, INSTRUCTIONS, CYCLES),
        .cache_miss_percent = 100 * ratio(profile, thread, CACHE_MISSES, CACHE_REFERENCES),
        .branch_miss_percent = 100 * ratio(profile, thread, BRANCH_MISSES, BRANCHES),
    };
}

struct figures thread_figures(const struct profile *profile, const struct thread *thread)
{
    return compute_figures(profile, thread);
}

struct figures total_figures(const struct profile *profile)
{
    return compute_figures(profile, NULL);
}

bool figures_are_busy(const struct figures *figures)
{
    return figures->cpu_percent >= 1 || figures->queued_percent >= 5;
}

/* Shares here are of the thread's own life. docs/counters.md lists the thresholds. */
static const char *where_time_goes(const struct profile *profile, const struct thread *thread)
{
    const struct usage *usage = &thread->usage;
    double seconds = (double)usage->wall_ns / SECOND, cpu_seconds = (double)usage->cpu_ns / SECOND;
    double minor_faults = (double)usage->minor_faults, major_faults = (double)usage->major_faults;
    if (major_faults >= 20 && major_faults >= 100 * seconds)
        return "faulting from disk";
    if (minor_faults >= 5000 * seconds && minor_faults >= 100000 * cpu_seconds)
        return "faulting";
    /* The kernel samples the split into user and system time, which is unreliable for little CPU time. */
    if (usage->cpu_ns < 100 * MILLISECOND || cpu_seconds < 0.1 * seconds)
        return NULL;
    if ((double)usage->system_ns >= 0.6 * (double)usage->cpu_ns)
        return "mostly in the kernel";
    if (ratio(profile, thread, INSTRUCTIONS, CYCLES) < 0.7 &&
        ratio(profile, thread, CACHE_MISSES, INSTRUCTIONS) >= 0.01)
        return "stalled on memory";
    return NULL;
}

static const char *why_it_is_delayed(const struct usage *usage)
{
    bool wanted_more = usage->queued_ns >= usage->wall_ns / 10 || usage->involuntary_switches > 0;
    if (usage->throttled_ns >= usage->wall_ns / 10 && wanted_more)
        return "throttled by its cgroup";
    if (usage->queued_ns >= usage->wall_ns / 4 && usage->queued_ns >= usage->cpu_ns / 2)
        return "starved of CPU";
    return NULL;
}

const char *thread_verdict(const struct profile *profile, const struct thread *thread)
{
    struct figures figures = thread_figures(profile, thread);
    if (!figures_are_busy(&figures) || thread->usage.wall_ns < 100 * MILLISECOND)
        return NULL;
    const char *work = where_time_goes(profile, thread), *delay = why_it_is_delayed(&thread->usage);
    AUTO_FREE char *both = work && delay ? text_format("%s, %s", work, delay) : NULL;
    return text_intern(both ? both : work ? work : delay);
}

bool profile_has_usage(const struct profile *profile)
{
    VECTOR_FOR_EACH (thread, &profile->threads)
        if ((*thread)->usage.known)
            return true;
    return false;
}
