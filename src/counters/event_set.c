#include "event_set.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/text.h"

#include <errno.h>
#include <fnmatch.h>
#include <sys/resource.h>

enum { EVENT_LIMIT = 256 };

/* The same for the two halves of a ratio, which have neighbouring numbers or differ only in the result. */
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
        planned.plan.refusal = text_intern(error->message);
        error_free(error);
    } else {
        planned.plan = counter_plan_make(&attributes);
        planned.stand_in = event_procfs_fallback(&attributes);
        planned.leader = find_leader(set, &planned.plan);
    }
    VECTOR_PUSH(&set->list, planned);
    VECTOR_PUSH(&set->profile->events, (struct event){
                                           .name = name,
                                           .unavailable = planned.stand_in ? NULL : planned.plan.refusal,
                                           .user_only = planned.plan.user_only,
                                           .is_time = event_is_clock(&attributes),
                                       });
    set->descriptors_each += planned.plan.part_count;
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

/* perf's braces only part names here, as hstack forms the groups. Commas between slashes part terms. */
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
    /* The sampler keeps half of the descriptors, and files being read need some. */
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    *set = (struct event_set){.profile = profile, .descriptor_budget = limit.rlim_cur / 8 * 3};
    struct error *error = add_events(set, names);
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
    if (!event->gap && !event->unavailable && !set->list.items[index].stand_in)
        event->gap = text_intern(reason);
}

struct counter *event_set_attach(struct event_set *set, struct counter_target target)
{
    if (set->descriptors_each == 0 || set->attaches_no_more)
        return NULL;
    if (set->descriptors_used + set->descriptors_each > set->descriptor_budget) {
        for (size_t i = 0; i < set->list.count; i++)
            note_gap(set, i, event_explain_refusal(&set->list.items[i].plan.attributes, EMFILE));
        return NULL;
    }
    set->descriptors_used += set->descriptors_each;
    struct counter *counters = xcalloc(set->list.count, sizeof *counters);
    for (size_t i = 0; i < set->list.count; i++) {
        const struct planned_event *planned = &set->list.items[i];
        target.leader = planned->leader < 0 ? NULL : &counters[planned->leader];
        if (!counter_open(&counters[i], &planned->plan, target))
            note_gap(set, i, event_explain_refusal(&planned->plan.attributes, errno));
    }
    return counters;
}

void event_set_detach(struct event_set *set, struct counter *counters)
{
    if (!counters)
        return;
    for (size_t i = set->list.count; i-- > 0;)
        counter_close(&counters[i]);
    set->descriptors_used -= set->descriptors_each;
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
    if (usage->known && planned->stand_in)
        return exact_count(planned->stand_in(usage));
    if (usage->known && planned->plan.part_count && usage->cpu_ns == 0 && usage->switches == 0)
        return exact_count(0);
    note_gap(set, index,
             set->deferral ? set->deferral : event_explain_refusal(&planned->plan.attributes, ESRCH));
    return (struct event_count){0};
}

/* For a counter that was attached after the thread's figures began. */
static void add_head_start(const struct planned_event *planned, const struct usage *head_start,
                           const struct usage *usage, struct event_count *count)
{
    uint32_t type = planned->plan.attributes.type;
    if (planned->stand_in)
        count->value = MAX(count->value + planned->stand_in(head_start), planned->stand_in(usage));
    else if (type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_TRACEPOINT)
        count->partial =
            true; /* they may all have come at the start, whereas a CPU's counts grow with time */
    else
        count->partial |= head_start->cpu_ns + MILLISECOND > usage->cpu_ns / 100;
}

void event_set_count(struct event_set *set, const struct counter *counters, const struct usage *head_start,
                     const struct usage *usage, struct event_count *counts)
{
    for (size_t i = 0; i < set->list.count; i++) {
        const struct planned_event *planned = &set->list.items[i];
        if (!counters || counters[i].count == 0) {
            counts[i] = count_without_counter(set, i, usage);
            continue;
        }
        counts[i] = counter_read(&counters[i], &planned->plan);
        if (!counts[i].known)
            note_gap(set, i, "it never got a turn on the CPU's counters. Count fewer events, or for longer.");
        else if (head_start->wall_ns)
            add_head_start(planned, head_start, usage, &counts[i]);
    }
}
