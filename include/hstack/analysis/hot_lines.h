/* The program's own lines, ranked by the snapshots that found a thread in them or in the system code that
 * they call. */
#pragma once

#include "hstack/analysis/amount.h"
#include "hstack/analysis/place.h"
#include "hstack/base/table.h"

/* A call, and how much of a row it accounts for. `call.location` is NULL if there is none. */
struct weighted_call {
    struct call call;
    struct amount amount;
};

struct hot_line {
    struct place key;
    struct call call; /* a placeholder in a row of stacks without frames */
    struct amount amount, in_kernel;
    const struct process *process;      /* NULL if processes of several names share the row */
    const struct process *sole_process; /* has nearly all of the row, while others run elsewhere; or NULL */

    /* The most frequent of each. */
    struct weighted_call callee; /* the system function that the line calls */
    struct weighted_call leaf;   /* the innermost function below that callee */
    struct weighted_call caller;
    struct weighted_call named_caller; /* the nearest one with a name, where the caller has none */
};

struct hot_lines {
    TABLE(struct hot_line) rows; /* hottest first */
    struct amount total;
    struct weighted_call holder; /* the deepest named function that is in most stacks; no system code */
};

/* Reading kernel symbols is slow. Without `names_kernel` the rows are the same, but their callees and leaves
 * are in user code. */
struct hot_lines hot_lines_rank(const struct profile *profile, enum state_filter states, bool names_kernel);
void hot_lines_free(struct hot_lines *lines);

/* Each thread's hottest line on the CPU, in a new array by thread id. */
struct weighted_call *threads_hottest_lines(const struct profile *profile);

/* Interned and unescaped: "lex.c:88", or the function where the line is unknown. NULL if there is none. */
const char *hottest_line_label(const struct weighted_call *hottest);
