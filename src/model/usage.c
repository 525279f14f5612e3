/* Adds and subtracts usage figures and event counts. */
#include "hstack/model/usage.h"

#include "hstack/base/memory.h"

static uint64_t growth(uint64_t after, uint64_t before)
{
    return after > before ? after - before : 0;
}

void usage_divide_cpu(struct usage *usage, uint64_t user, uint64_t system)
{
    usage->user_ns = usage->system_ns = 0;
    if (user + system == 0)
        return;
    double user_share = (double)user / (double)(user + system);
    usage->user_ns = MIN(usage->cpu_ns, (uint64_t)((double)usage->cpu_ns * user_share));
    usage->system_ns = usage->cpu_ns - usage->user_ns;
}

struct usage usage_since(const struct usage *after, const struct usage *before)
{
#define GROWTH(field) .field = growth(after->field, before->field)
    struct usage usage = {
        .known = after->known,
        .queued_known = after->queued_known,
        GROWTH(wall_ns),
        GROWTH(cpu_ns),
        GROWTH(user_ns),
        GROWTH(system_ns),
        GROWTH(queued_ns),
        GROWTH(throttled_ns),
        GROWTH(minor_faults),
        GROWTH(major_faults),
        GROWTH(voluntary_switches),
        GROWTH(involuntary_switches),
        GROWTH(switches),
    };
#undef GROWTH
    usage_divide_cpu(&usage, usage.user_ns, usage.system_ns);
    return usage;
}

struct event_count event_count_since(const struct event_count *after, const struct event_count *before)
{
    struct event_count count = *after;
    count.value = growth(after->value, before->value);
    return count;
}

void usage_add(struct usage *sum, const struct usage *part)
{
    if (!part->known)
        return;
    sum->known = true;
    sum->queued_known |= part->queued_known;
    sum->wall_ns = MAX(sum->wall_ns, part->wall_ns);
    sum->throttled_ns = MAX(sum->throttled_ns, part->throttled_ns);
    sum->cpu_ns += part->cpu_ns;
    sum->user_ns += part->user_ns;
    sum->system_ns += part->system_ns;
    sum->queued_ns += part->queued_ns;
    sum->minor_faults += part->minor_faults;
    sum->major_faults += part->major_faults;
    sum->voluntary_switches += part->voluntary_switches;
    sum->involuntary_switches += part->involuntary_switches;
    sum->switches += part->switches;
}

void event_count_add(struct event_count *sum, const struct event_count *part)
{
    sum->partial |= part->partial || !part->known;
    if (!part->known)
        return;
    sum->known = true;
    sum->value += part->value;
    sum->coverage = MIN(sum->coverage, part->coverage);
}
