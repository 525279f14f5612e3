/* Works out what the weights of a profile stand for. */
#include "measure.h"

#include "hstack/analysis/amount.h"

struct measure measure_of(const struct profile *profile, enum state_filter states)
{
    const char *event = profile->run.sampled_event;
    if (profile->run.single || profile_amount(profile, ALL_STATES).weight == 0)
        return (struct measure){"samples", .counts = true};
    if (!event)
        return (struct measure){states == ON_CPU ? "cpu-clock" : "wall-clock", .is_time = true};
    return (struct measure){event, event_weighs_time(event)};
}
