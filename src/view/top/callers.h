/* The chains of callers that lead to one hot line. */
#pragma once

#include "hstack/analysis/hot_lines.h"

struct caller_chain {
    const char *key; /* interned: "compress (zip.c:40), from main (zip.c:88)" */
    struct amount amount;
};

struct caller_chains {
    TABLE(struct caller_chain) rows; /* the most frequent first */
    struct amount total;
};

struct caller_chains caller_chains_rank(const struct profile *profile, enum state_filter states,
                                        const struct call *line);
void caller_chains_free(struct caller_chains *chains);
