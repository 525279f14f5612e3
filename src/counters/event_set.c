/* Parses a list of events, and opens and reads one task's counters for it. */
#include "event_set.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/text.h"

#include <errno.h>
#include <fnmatch.h>

enum { EVENT_LIMIT = 256 };

/* A key that the two events of a ratio share, or -1. Such hardware events have neighbouring numbers, and
 * such cache events differ only in the result field. */
static int64_t ratio_of(const struct perf_event_attr *attributes)
{
    int64_t side = attributes->exclude_user << 1 | attributes->exclude_kernel;
    if (attributes->type == PERF_TYPE_HARDWARE && attributes->config <= PERF_COUNT_HW_BRANCH_MISSES)
        return (int64_t)attributes->config / 2 << 3 | side;
    if (attributes->type == PERF_TYPE_HW_CACHE)
        return (int64_t)(attributes->config & 0xffff) << 3 | 4 | side;
    return -1;
}

static int find_leader(const struct event_set *set, const struct counter_plan *plan)
{
    int64_t ratio = ratio_of(&plan->attributes);
    for (size_t i = 0; ratio >= 0 && i < set->list.count; i++)
        if (ratio_of(&set->list.items[i].plan.attributes) == ratio)
            return (int)i;
    return -1;
}

static struct error *add_event(struct event_set *set, const char *name)
{
    VECTOR_FOR_EACH (known, &set->profile->events)
        if (known->name == name)
            return NULL;
    if (set->list.count == EVENT_LIMIT)
        return error_new(EINVAL, "more than %d events. Count them in several runs.", EVENT_LIMIT);

    struct perf_event_attr attributes = {0};
    struct planned_event planned = {.leader = -1};
    struct error *error = event_name_parse(name, &attributes);
    if (error && error->code == EINVAL)
        return error;
    if (error) {
        planned.plan.unavailable = text_intern(error->message);
        error_free(error);
    } else {
        planned.plan = counter_plan_make(&attributes);
        planned.fallback = event_procfs_fallback(&attributes);
        planned.leader = find_leader(set, &planned.plan);
    }
    VECTOR_PUSH(&set->list, planned);
    VECTOR_PUSH(&set->profile->events, (struct event){
                                           .name = name,
                                           .unavailable = planned.fallback ? NULL : planned.plan.unavailable,
                                           .user_only = planned.plan.user_only,
                                           .is_time = event_is_clock(&attributes),
                                       });
    set->can_count |= planned.plan.part_count > 0;
    return NULL;
}

/* As in perf, a pattern such as "sched:*" stands for the tracepoints that match it. */
static struct error *add_matches(struct event_set *set, const char *pattern)
{
    struct event_names names = {0};
    struct error *error = error_wrap(event_names_list(EVENT_TRACEPOINT, &names), "cannot expand %s", pattern);
    bool found = false;
    VECTOR_FOR_EACH (known, &names.list) {
        if (!error && fnmatch(pattern, known->name, 0) == 0) {
            error = add_event(set, known->name);
            found = true;
        }
    }
    VECTOR_FREE(&names.list);
    return error || found ? error
                          : error_new(EINVAL, "no tracepoint matches %s. See hstack --list-events.", pattern);
}

/* perf's braces are mere separators here, as hstack forms its own groups. A comma between slashes belongs to
 * a PMU's terms. */
static const char *const separators = ", \t\r\n{}";

static size_t name_length(const char *names)
{
    size_t length = 0;
    for (bool in_terms = false; names[length] && (in_terms || !strchr(separators, names[length])); length++)
        in_terms ^= names[length] == '/';
    return length;
}

static struct error *add_events(struct event_set *set, const char *names)
{
    for (const char *at = names; *(at += strspn(at, separators));) {
        size_t length = name_length(at);
        /* In "{a,b}:u" the modifier belongs to each member. */
        const char *brace = at + strcspn(at, "{}"), *modifier = *brace == '}' ? brace + 1 : "";
        bool is_group_modifier = at > names && at[-1] == '}' && *at == ':';
        AUTO_FREE char *name = text_format("%.*s%.*s", (int)length, at, (int)name_length(modifier), modifier);
        struct error *error = is_group_modifier     ? NULL
                              : strpbrk(name, "*?") ? add_matches(set, name)
                                                    : add_event(set, text_intern(name));
        if (error)
            return error;
        at += length;
    }
    return set->list.count ? NULL : error_new(EINVAL, "-e names no event. See hstack --list-events.");
}

struct error *event_set_open(struct event_set *set, struct profile *profile, const char *names)
{
    *set = (struct event_set){.profile = profile};
    struct error *error = names ? add_events(set, names) : NULL;
    if (error) {
        event_set_close(set);
        VECTOR_FREE(&profile->events);
    }
    return error;
}

void event_set_close(struct event_set *set)
{
    VECTOR_FREE(&set->list);
}

static void note_gap(struct event_set *set, size_t index, const char *reason)
{
    struct event *event = &set->profile->events.items[index];
    if (!event->gap && !event->unavailable && !set->list.items[index].fallback)
        event->gap = text_intern(reason);
}

static void note_no_descriptors(struct event_set *set)
{
    set->descriptors_are_scarce = true;
    for (size_t i = 0; i < set->list.count; i++)
        note_gap(set, i, event_explain_error(&set->list.items[i].plan.attributes, EMFILE));
}

struct counter *event_set_attach(struct event_set *set, struct counter_target target)
{
    if (!set->can_count)
        return NULL;
    struct counter *counters = xcalloc(set->list.count, sizeof *counters);
    for (size_t i = 0; i < set->list.count; i++) {
        const struct planned_event *planned = &set->list.items[i];
        target.leader = planned->leader < 0 ? NULL : &counters[planned->leader];
        if (counter_open(&counters[i], &planned->plan, target)) {
            if (counters[i].count)
                set->descriptors_are_scarce = !counter_is_spare(&counters[i]);
        } else if (errno == EMFILE || errno == ENFILE) {
            note_no_descriptors(set);
            event_set_detach(set, counters);
            return NULL;
        } else {
            note_gap(set, i, event_explain_error(&planned->plan.attributes, errno));
        }
    }
    return counters;
}

void event_set_detach(struct event_set *set, struct counter *counters)
{
    if (!counters)
        return;
    for (size_t i = set->list.count; i-- > 0;)
        counter_close(&counters[i]);
    free(counters);
}

static struct event_count exact_count(uint64_t value)
{
    return (struct event_count){.known = true, .value = value, .coverage = 1};
}

static struct event_count count_without_counter(struct event_set *set, size_t index,
                                                const struct usage *usage)
{
    const struct planned_event *planned = &set->list.items[index];
    if (usage->known && planned->fallback)
        return exact_count(planned->fallback(usage));
    if (usage->known && planned->plan.part_count && usage->cpu_ns == 0 && usage->switches == 0)
        return exact_count(0);
    note_gap(set, index,
             set->deferral ? set->deferral : event_explain_error(&planned->plan.attributes, ESRCH));
    return (struct event_count){0};
}

/* For a counter that was attached late. Software events may all have come before it, whereas hardware
 * events grow with CPU time, so a gap below 1% of that is not marked. */
static void add_before_counters(const struct planned_event *planned, const struct usage *before_counters,
                                const struct usage *usage, struct event_count *count)
{
    uint32_t type = planned->plan.attributes.type;
    if (planned->fallback)
        count->value = MAX(count->value + planned->fallback(before_counters), planned->fallback(usage));
    else if (type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_TRACEPOINT)
        count->partial = true;
    else
        count->partial |= before_counters->cpu_ns + MILLISECOND > usage->cpu_ns / 100;
}

void event_set_count(struct event_set *set, const struct counter *counters,
                     const struct usage *before_counters, const struct usage *usage,
                     struct event_count *counts)
{
    for (size_t i = 0; i < set->list.count; i++) {
        const struct planned_event *planned = &set->list.items[i];
        if (!counters || counters[i].count == 0) {
            counts[i] = count_without_counter(set, i, usage);
            continue;
        }
        counts[i] = counter_read(&counters[i], &planned->plan);
        if (!counts[i].known)
            note_gap(set, i,
                     "it was never scheduled on the CPU's counters. Count fewer events, or for longer.");
        else if (before_counters->wall_ns)
            add_before_counters(planned, before_counters, usage, &counts[i]);
    }
}
