#include "hstack/analysis/amount.h"

#include <math.h>

struct amount profile_amount(const struct profile *profile, enum state_filter states)
{
    struct amount sum = {0};
    for (size_t i = 0; i < profile->tallies.count; i++)
        if (filter_admits(states, profile->tallies.items[i]))
            amount_add(&sum, tally_amount(profile->tallies.items[i]));
    return sum;
}

double amount_share(struct amount part, struct amount whole)
{
    if (whole.weight)
        return 100 * (double)part.weight / (double)whole.weight;
    return whole.count ? 100 * (double)part.count / (double)whole.count : 0;
}

/* The far side of Wilson's interval. The textbook formula would call 3 snapshots of 3 "100% ±0". */
double amount_margin(struct amount part, struct amount whole)
{
    if (!whole.count)
        return 100;
    const double z = 1.96;
    double n = (double)whole.count, p = fmin(amount_share(part, whole) / 100, 1);
    double centre = (p + z * z / (2 * n)) / (1 + z * z / n);
    double radius = z * sqrt(p * (1 - p) / n + z * z / (4 * n * n)) / (1 + z * z / n);
    return 100 * (fabs(centre - p) + radius);
}

double amount_change_margin(struct amount before, struct amount all_before, struct amount after,
                            struct amount all_after)
{
    return hypot(amount_margin(before, all_before), amount_margin(after, all_after));
}
