/* Keeps the running mean and variance of a figure. */
#include "hstack/analysis/spread.h"

#include <math.h>

/* Welford's method, which stays exact where counts are large and close together. */
void spread_add(struct spread *spread, double value)
{
    if (isnan(value))
        return;
    spread->least = spread->count ? fmin(spread->least, value) : value;
    spread->most = spread->count ? fmax(spread->most, value) : value;
    double distance = value - spread->mean;
    spread->mean += distance / (double)++spread->count;
    spread->squares += distance * (value - spread->mean);
}

double spread_deviation(const struct spread *spread)
{
    return spread->count < 2 ? NAN : sqrt(spread->squares / (double)(spread->count - 1));
}

double spread_error(const struct spread *spread)
{
    return spread_deviation(spread) / sqrt((double)spread->count);
}
