/* Divides the waits at one place by their callers. */
#pragma once

#include "hstack/analysis/waits.h"
#include "hstack/analysis/walk.h"

/* What is kept of a trace once its calls are freed. */
struct wait_stack {
    struct call own;
    struct call
        callers[MOST_WAIT_CALLERS]; /* outside system code, innermost first, without direct recursion */
    uint32_t caller_count;
    uint32_t depth; /* of `own`, from the outermost call */
};

struct wait_entry {
    const struct tally *tally;
    const struct wait_stack *stack;
    size_t place; /* the number of its wait_row_key */
};

/* Adjacent entries that make one row. */
struct wait_part {
    const struct wait_entry *first, *end;
    uint32_t shared_callers; /* how many callers all of its stacks have in common */
    uint32_t telling;        /* a bit for each caller at which it parts from another row */
    bool is_remainder;       /* it joins several branches that are too small for rows of their own */
};

struct wait_parts {
    VECTOR(struct wait_part) list; /* those of one place are adjacent */
    VECTOR(struct wait_entry) entries;
    VECTOR(struct wait_stack *) stacks;
};

struct wait_parts wait_parts_find(const struct profile *profile);
void wait_parts_free(struct wait_parts *parts);
