/* The sampler waits while sites are named, and a module's first one can take seconds. So during a run naming
 * gets a hundredth of the time, and a costly module waits until that has been saved up. */
#pragma once

#include "hstack/model/code.h"

struct naming_budget {
    uint64_t started_at, spent;
    VECTOR(bool) is_open; /* by module: its first site has been paid for */
};

/* Resolves the site, unless that would cost too much yet. */
bool naming_budget_resolve(struct naming_budget *budget, struct site *site, uint64_t now);

void naming_budget_free(struct naming_budget *budget);
