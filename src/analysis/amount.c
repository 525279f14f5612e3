/* Computes shares, their margins of error, and changes between two profiles. */
#include "hstack/analysis/amount.h"

#include "hstack/base/clock.h"
#include "hstack/base/text.h"

#include <inttypes.h>
#include <math.h>

struct amount profile_amount(const struct profile *profile, enum state_filter states)
{
    struct amount sum = {0};
    for (size_t i = 0; i < profile->tallies.count; i++)
        if (filter_admits(states, profile->tallies.items[i]))
            amount_add(&sum, tally_amount(profile->tallies.items[i]));
    return sum;
}

const char *count_noun(const struct run_facts *run)
{
    return run->single ? "thread" : run->sampled_event ? "sample" : "snapshot";
}

bool event_weighs_time(const char *event)
{
    return text_starts_with(event, "cpu-clock") || text_starts_with(event, "task-clock") ||
           strcmp(event, WALL_CLOCK_EVENT) == 0;
}

char *event_weight_describe(const char *event, uint64_t weight)
{
    return event_weighs_time(event) ? text_format("%s of %s", duration_format(weight).text, event)
                                    : text_format("%" PRIu64 " %s", weight, event);
}

double amount_share(struct amount part, struct amount whole)
{
    if (whole.weight)
        return 100 * (double)part.weight / (double)whole.weight;
    return whole.count ? 100 * (double)part.count / (double)whole.count : 0;
}

/* Kish's effective sample size: how many samples of equal weight would be as precise as these. */
static double effective_count(struct amount amount)
{
    double weight = (double)amount.weight;
    return amount.weight_squares > 0 ? weight * weight / amount.weight_squares : (double)amount.count;
}

/* The distance to the farther end of Wilson's interval. The normal approximation would give 3 of 3 as "100%
 * ±0". */
static double margin_at(double z, struct amount part, struct amount whole)
{
    if (!whole.count)
        return 100;
    double n = effective_count(whole), p = fmin(amount_share(part, whole) / 100, 1);
    double centre = (p + z * z / (2 * n)) / (1 + z * z / n);
    double radius = z * sqrt(p * (1 - p) / n + z * z / (4 * n * n)) / (1 + z * z / n);
    return 100 * (fabs(centre - p) + radius);
}

double amount_margin(struct amount part, struct amount whole)
{
    return margin_at(1.96, part, whole);
}

/* Three standard errors: at two, one row in twenty would be marked between runs of the same program. */
static double change_margin(struct amount before, struct amount all_before, struct amount after,
                            struct amount all_after)
{
    return hypot(margin_at(3, before, all_before), margin_at(3, after, all_after));
}

struct change amount_change(struct amount before, struct amount all_before, struct amount after,
                            struct amount all_after)
{
    struct change change = {amount_share(after, all_after) - amount_share(before, all_before),
                            change_margin(before, all_before, after, all_after)};
    change.is_real = fabs(change.points) > change.margin;
    return change;
}
