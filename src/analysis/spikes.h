/* Stretches in which all threads together use far more CPU than they usually do. */
#pragma once

#include "hstack/analysis/stalls.h"

/* Appends them. `is_left_out` marks, by id, the threads whose CPU time does not count. */
void spikes_find(const struct profile *profile, const bool *is_left_out, struct stalls *stalls);
