/* Limits symbolizing to 1% of a live run's time. The sampler waits meanwhile, and a module's first site can
 * take seconds, so such a module waits until enough time has accrued. */
#pragma once

#include "hstack/model/code.h"

struct naming_budget {
    uint64_t started_at, spent;
    VECTOR(bool) is_open; /* by module: one of its sites has been resolved */
};

/* Resolves the site, unless that would cost too much yet. */
bool naming_budget_resolve(struct naming_budget *budget, struct site *site, uint64_t now);

void naming_budget_free(struct naming_budget *budget);
