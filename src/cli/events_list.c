/* --list-events: each name is tried, so that the list holds what works here for this user. */
#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/counters/procfs_fallback.h"
#include "hstack/perf/counter.h"
#include "hstack/view/json_value.h"
#include "modes.h"

#include <errno.h>
#include <fnmatch.h>

static const struct {
    const char *key, *title;
} families[EVENT_FAMILIES] = {
    [EVENT_HARDWARE] = {"hardware", "Hardware events"}, [EVENT_CACHE] = {"cache", "Cache events"},
    [EVENT_SOFTWARE] = {"software", "Software events"}, [EVENT_CPU_OWN] = {"cpu", "This CPU's own events"},
    [EVENT_TRACEPOINT] = {"tracepoint", "Tracepoints"},
};

struct finding {
    struct event_name event;
    bool user_only, from_procfs;
};

struct findings {
    VECTOR(struct finding) list;
    const char *unavailable; /* of the first that does not work */
};

/* `patterns` is a list of words or globs, or NULL for all. */
static bool is_wanted(const struct event_name *event, const char *patterns)
{
    AUTO_FREE char *copy = patterns ? xstrdup(patterns) : NULL;
    for (char *rest = copy, *word; (word = strsep(&rest, ", "));) {
        AUTO_FREE char *pattern = text_format("*%s*", word);
        if (*word && (fnmatch(pattern, event->name, FNM_CASEFOLD) == 0 ||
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

static struct findings survey(enum event_family family, const char *patterns)
{
    struct event_names names = {0};
    struct error *error = event_names_list(family, &names);
    struct findings findings = {.unavailable = error ? text_intern(error->message) : NULL};
    error_free(error);

    /* Trying a tracepoint takes the kernel tens of milliseconds, and the answer is the same for all. */
    struct counter_plan plan = {0};
    bool tried = false, from_procfs = false;
    VECTOR_FOR_EACH (event, &names.list) {
        if (!is_wanted(event, patterns))
            continue;
        if (!tried || family != EVENT_TRACEPOINT)
            plan = try_event(event->name, &from_procfs);
        tried = true;
        if (!plan.unavailable || from_procfs)
            VECTOR_PUSH(&findings.list, (struct finding){*event, plan.user_only, from_procfs});
        else if (!findings.unavailable)
            findings.unavailable = plan.unavailable;
    }
    VECTOR_FREE(&names.list);
    return findings;
}

static void write_text(FILE *out, enum event_family family, const struct findings *findings)
{
    if (findings->list.count == 0) {
        if (findings->unavailable)
            fprintf(out, "%s n/a: %s\n", families[family].title, findings->unavailable);
        return;
    }
    fprintf(out, "%s\n", families[family].title);
    VECTOR_FOR_EACH (finding, &findings->list) {
        const struct event_name *event = &finding->event;
        fprintf(out, "  %s", event->name);
        if (event->alias)
            fprintf(out, " (or %s)", event->alias);
        fputs(finding->user_only     ? " [user only]"
              : finding->from_procfs ? " [from procfs: totals only]"
                                     : "",
              out);
        if (event->description)
            fprintf(out, "  %.*s", (int)strcspn(event->description, "\n"), event->description);
        fputc('\n', out);
    }
}

static void add_json(struct json_object *line, enum event_family family, const struct findings *findings)
{
    const char *key = families[family].key;
    if (findings->list.count == 0 && findings->unavailable)
        put_text(json_object_object_get(line, "unavailable"), key, findings->unavailable);
    VECTOR_FOR_EACH (finding, &findings->list) {
        struct json_object *object =
            list_append(json_object_object_get(line, "events"), json_object_new_object());
        put_text(object, "name", finding->event.name);
        put_text(object, "alias", finding->event.alias);
        put_text(object, "family", key);
        put_flag(object, "user_only", finding->user_only);
        put_flag(object, "from_procfs", finding->from_procfs);
    }
}

struct error *events_list_show(FILE *out, const struct options *options)
{
    struct json_object *line = options->format == &formats[FORMAT_JSON] ? json_line_new() : NULL;
    if (line) {
        put_list(line, "events");
        put_object(line, "unavailable");
    }
    size_t found = 0;
    for (enum event_family family = 0; family < EVENT_FAMILIES; family++) {
        struct findings findings = survey(family, options->events);
        found += findings.list.count;
        if (line)
            add_json(line, family, &findings);
        else
            write_text(out, family, &findings);
        VECTOR_FREE(&findings.list);
    }
    if (line)
        json_line_write(out, line);
    return found || !options->events
               ? NULL
               : error_new(ENOENT, "no event that works here matches %s", options->events);
}
