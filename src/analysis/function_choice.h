/* Which of a profile's functions a typed name means. */
#pragma once

#include "hstack/analysis/amount.h"
#include "hstack/base/table.h"

struct chosen_location {
    const struct location *key;
    const char *label; /* NULL if it lies in another function */
};

/* Has a row for each location of the stacks that the filter admits. */
struct function_choice {
    TABLE(struct chosen_location) locations;
};

struct error *function_choose(const struct profile *profile, enum state_filter states, const char *name,
                              struct function_choice *choice);
void function_choice_free(struct function_choice *choice);
