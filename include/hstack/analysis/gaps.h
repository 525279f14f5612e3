/* What a profile lacks: unsampled time, the rest of incomplete stacks, names and lines. */
#pragma once

#include "hstack/analysis/amount.h"
#include "hstack/base/table.h"

struct gap_reason {
    const char *key; /* interned, from call_list_explain_end */
    struct amount amount;
};

/* A module whose debug file, or perf map, would improve the rows of a report. */
struct bare_module {
    const struct module *key;
    struct amount amount, on_cpu;
    bool lacks_names; /* else only lines */
};

/* Each table has its largest row first; modules go by their time on CPU. */
struct gaps {
    struct amount total, incomplete; /* unsampled time has no stack, and is in neither */
    struct amount on_cpu;            /* of the total */
    TABLE(struct gap_reason) reasons;
    TABLE(struct bare_module) modules;
};

struct gaps gaps_find(const struct profile *profile, enum state_filter states);
void gaps_free(struct gaps *gaps);

/* The time on CPU that no snapshot placed. */
struct unsampled {
    struct amount amount;
    struct amount on_cpu;            /* all of it, sampled or not */
    TABLE(struct gap_reason) causes; /* the largest first */
};

struct unsampled unsampled_find(const struct profile *profile);
void unsampled_free(struct unsampled *unsampled);
