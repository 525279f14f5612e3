#include "export.h"

#include "hstack/analysis/walk.h"

struct measure measure_of(const struct profile *profile, enum state_filter states)
{
    const char *event = profile->run.sampled_event;
    if (profile->run.single || profile_amount(profile, ALL_STATES).weight == 0)
        return (struct measure){"samples", .counts = true};
    if (!event)
        return (struct measure){states == ON_CPU ? "cpu-clock" : "wall-clock", .is_time = true};
    return (struct measure){event, event_weighs_time(event)};
}

struct numbered_stacks numbered_stacks_collect(const struct profile *profile, enum state_filter states,
                                               call_numberer *number, void *context)
{
    struct numbered_stacks stacks = {xcalloc(profile->traces.count, sizeof *stacks.by_trace),
                                     profile->traces.count};
    for (struct tally_walk walk = {profile, states}; walk_next(&walk);) {
        struct numbered_stack *stack = &stacks.by_trace[walk.tally->key.trace->id];
        if (stack->numbers)
            continue;
        stack->numbers = xmalloc((walk.calls->list.count + 1) * sizeof *stack->numbers);
        for (size_t i = 0; i < walk.calls->list.count; i++)
            stack->numbers[stack->depth++] = number(context, &walk.calls->list.items[i]);
        const struct call *placeholder = call_list_placeholder(walk.calls);
        if (placeholder)
            stack->numbers[stack->depth++] = number(context, placeholder);
    }
    return stacks;
}

void numbered_stacks_free(struct numbered_stacks *stacks)
{
    for (size_t i = 0; i < stacks->count; i++)
        free(stacks->by_trace[i].numbers);
    free(stacks->by_trace);
}
