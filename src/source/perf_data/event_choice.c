/* Finds a perf.data's event by any of its names. */
#include "event_choice.h"

#include "../records/replay.h"
#include "hstack/base/cleanup.h"
#include "hstack/perf/event_name.h"

#include <errno.h>

enum { EVENTS_LISTED = 12 };

char *event_list_others(const struct perf_facts *facts)
{
    char *list = NULL;
    size_t count = 0;
    for (size_t i = 0; i < facts->events.count && count <= EVENTS_LISTED; i++) {
        const struct perf_file_event *event = facts->events.items[i];
        if (perf_event_is_dummy(event) || event->chosen)
            continue;
        AUTO_FREE char *before = list;
        list = text_format("%s%s%s", before ? before : "", before ? ", " : "",
                           count++ < EVENTS_LISTED ? event->name : "and more");
    }
    return list;
}

enum likeness { SAME_TEXT, SAME_BUT_FOR_MODIFIERS, SAME_COUNTER };

static bool is_like(const struct perf_file_event *event, const char *name,
                    const struct perf_event_attr *meaning, enum likeness likeness)
{
    if (likeness == SAME_TEXT)
        return strcmp(event->name, name) == 0;
    if (likeness == SAME_BUT_FOR_MODIFIERS)
        return replay_short_name(event->name) == replay_short_name(name);
    /* Only the generic events mean the same on every machine. */
    return meaning->type <= PERF_TYPE_SOFTWARE && event->attributes.type == meaning->type &&
           (uint32_t)event->attributes.config == meaning->config;
}

/* With no name, the first that takes samples. */
static struct perf_file_event *find_event(const struct perf_facts *facts, const char *name)
{
    struct perf_event_attr meaning = {.type = PERF_TYPE_MAX};
    for (enum likeness likeness = SAME_TEXT; likeness <= SAME_COUNTER; likeness++) {
        if (name && likeness == SAME_COUNTER)
            error_free(event_name_parse(name, &meaning));
        VECTOR_FOR_EACH (event, &facts->events)
            if (!perf_event_is_dummy(*event) && (!name || is_like(*event, name, &meaning, likeness)))
                return *event;
    }
    return NULL;
}

static struct perf_file_event *first_with_samples(const struct perf_facts *facts)
{
    VECTOR_FOR_EACH (event, &facts->events)
        if ((*event)->samples && !perf_event_is_dummy(*event))
            return *event;
    return NULL;
}

/* perf makes one event for each kind of core: cpu_core/cycles/ and cpu_atom/cycles/. */
static void choose_on_all_cores(const struct perf_facts *facts, const struct perf_file_event *first)
{
    VECTOR_FOR_EACH (event, &facts->events)
        (*event)->chosen |= text_starts_with(first->name, "cpu_") &&
                            text_starts_with((*event)->name, "cpu_") &&
                            replay_short_name((*event)->name) == replay_short_name(first->name);
}

const struct perf_file_event *event_choose(const struct perf_facts *facts, const char *name)
{
    struct perf_file_event *first = (name ? NULL : first_with_samples(facts)) ?: find_event(facts, name);
    if (!first)
        return NULL;
    first->chosen = true;
    if (!name || strcmp(name, first->name) != 0)
        choose_on_all_cores(facts, first);
    return first;
}

struct error *event_explain_absence(const struct perf_facts *facts, const char *name)
{
    AUTO_FREE char *all = event_list_others(facts);
    return all ? error_new(EINVAL, "it has no event \"%s\". Choose one of its own with -e: %s", name, all)
               : error_new(EINVAL, "it describes no event that takes samples");
}

bool event_follows_cpu_time(const struct perf_file_event *event)
{
    const struct perf_event_attr *attributes = &event->attributes;
    return event_is_clock(attributes) || (attributes->type == PERF_TYPE_HARDWARE &&
                                          (uint32_t)attributes->config == PERF_COUNT_HW_CPU_CYCLES);
}

const char *event_of_cpu_time(const struct perf_facts *facts)
{
    VECTOR_FOR_EACH (event, &facts->events)
        if (event_follows_cpu_time(*event))
            return replay_short_name((*event)->name);
    return NULL;
}
