/* The mean and spread of a figure over several runs. */
#pragma once

#include <stdint.h>

/* All zeros is an empty one. */
struct spread {
    uint64_t count;
    double mean, squares; /* `squares` sums the squared distances from the mean */
    double least, most;
};

/* NAN is passed over. */
void spread_add(struct spread *spread, double value);

/* The sample's standard deviation, and that of its mean. NAN for fewer than two values. */
double spread_deviation(const struct spread *spread);
double spread_error(const struct spread *spread);
