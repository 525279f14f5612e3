/* Chooses between the timer and ptrace stops. It reads nothing but its argument. */
#include "method.h"

static enum stop_kind possible_stops(struct method_facts facts)
{
    if (facts.asked == METHOD_TIMER || facts.is_traced || !facts.is_stop_safe)
        return STOPS_NONE;
    return facts.can_displace ? STOPS_DISPLACED : facts.is_steady ? STOPS_REMOTE : STOPS_NONE;
}

struct method_choice method_choose(struct method_facts facts)
{
    enum stop_kind stops = possible_stops(facts);
    if (facts.has_heap_frames && stops != STOPS_NONE)
        return (struct method_choice){.stops = stops, .cause = TRACE_UNSAMPLED_HEAP};
    if (facts.has_heap_frames && facts.can_displace && facts.asked != METHOD_TIMER)
        return (struct method_choice){
            .stops = STOPS_DISPLACED, .copies_only_heap = true, .cause = TRACE_UNSAMPLED_HEAP};
    if (facts.timer == TIMER_NONE || (facts.is_deep && stops != STOPS_NONE)) {
        enum trace_end cause = facts.is_traced       ? TRACE_UNSAMPLED_TRACED
                               : !facts.is_stop_safe ? TRACE_UNSAMPLED_HARM
                                                     : TRACE_UNSAMPLED_BRIEF;
        return (struct method_choice){.stops = stops, .cause = cause};
    }
    bool sees_kernel = facts.timer == TIMER_ALL_CODE;
    bool stops_in_calls = !sees_kernel && facts.uses_kernel && stops == STOPS_DISPLACED &&
                          (facts.is_steady || !facts.is_high_rate);
    return (struct method_choice){.uses_timer = true,
                                  .stops = stops_in_calls ? stops : STOPS_NONE,
                                  .cause = sees_kernel ? TRACE_UNSAMPLED : TRACE_UNSAMPLED_KERNEL};
}
