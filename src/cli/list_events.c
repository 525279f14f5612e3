/* Tries to open each known event, so that --list-events shows only those that work. */
#include "list_events.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/counters/procfs_fallback.h"
#include "hstack/perf/counter.h"
#include "hstack/view/event_list.h"

#include <errno.h>
#include <fnmatch.h>

static const struct {
    const char *key, *title;
    const char *words; /* that ask for all of it, as in perf list */
} families[EVENT_FAMILIES] = {
    [EVENT_HARDWARE] = {"hardware", "Hardware events", "hw hardware"},
    [EVENT_CACHE] = {"cache", "Cache events", "cache hwcache"},
    [EVENT_SOFTWARE] = {"software", "Software events", "sw software"},
    [EVENT_CPU_OWN] = {"cpu", "This CPU's own events", "pmu"},
    [EVENT_TRACEPOINT] = {"tracepoint", "Tracepoints", "tracepoint tracepoints"},
};

/* `patterns` is a list of words or globs, or NULL for all. */
static bool is_wanted(const struct event_name *event, enum event_family family, const char *patterns)
{
    AUTO_FREE char *copy = patterns ? xstrdup(patterns) : NULL;
    for (char *rest = copy, *word; (word = strsep(&rest, ", "));) {
        AUTO_FREE char *pattern = text_format("*%s*", word);
        if (*word &&
            (text_lists(families[family].words, word) || fnmatch(pattern, event->name, FNM_CASEFOLD) == 0 ||
             (event->alias && fnmatch(pattern, event->alias, FNM_CASEFOLD) == 0)))
            return true;
    }
    return !patterns;
}

static struct counter_plan try_event(const char *name, bool *from_procfs)
{
    struct perf_event_attr attributes = {0};
    struct error *error = event_name_parse(name, &attributes);
    struct counter_plan plan = error ? (struct counter_plan){.unavailable = text_intern(error->message)}
                                     : counter_plan_make(&attributes);
    *from_procfs = !error && plan.unavailable && event_procfs_fallback(&attributes);
    error_free(error);
    return plan;
}

static struct listed_family try_family(enum event_family family, const char *patterns)
{
    struct event_names names = {0};
    struct error *error = event_names_list(family, &names);
    struct listed_family listed = {families[family].key, families[family].title,
                                   .unavailable = error ? text_intern(error->message) : NULL};
    error_free(error);

    /* Closing a tracepoint takes the kernel tens of milliseconds. They all need the rights that any event in
     * the kernel needs, so one of those is tried in their place. */
    bool is_tracepoint = family == EVENT_TRACEPOINT, from_procfs = false;
    struct counter_plan plan = {0};
    if (is_tracepoint && names.list.count)
        plan = try_event("context-switches", &(bool){false});
    VECTOR_FOR_EACH (event, &names.list) {
        if (!is_wanted(event, family, patterns))
            continue;
        if (!is_tracepoint)
            plan = try_event(event->name, &from_procfs);
        if (!plan.unavailable || from_procfs)
            VECTOR_PUSH(&listed.events, (struct listed_event){event->name, event->alias, event->description,
                                                              plan.user_only, from_procfs});
        else if (!listed.unavailable)
            listed.unavailable = plan.unavailable;
    }
    VECTOR_FREE(&names.list);
    return listed;
}

struct error *list_events(FILE *out, const struct options *options)
{
    struct event_list list = {0};
    size_t found = 0;
    for (enum event_family family = 0; family < EVENT_FAMILIES; family++)
        found += VECTOR_PUSH(&list.families, try_family(family, options->events))->events.count;
    bool has_writer = options->format && options->format->write_events;
    (has_writer ? options->format->write_events : event_list_write_text)(out, &list);

    VECTOR_FOR_EACH (family, &list.families)
        VECTOR_FREE(&family->events);
    VECTOR_FREE(&list.families);
    if (!found && options->events)
        return error_new(ENOENT, "no event that works here matches %s", options->events);
    return NULL;
}
