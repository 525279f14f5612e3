/* Divides the waits at one place by their callers. */
#pragma once

#include "hstack/analysis/waits.h"
#include "hstack/analysis/walk.h"

/* A call without its values. There may be ten for each of many thousand traces. */
struct wait_frame {
    uint64_t pc;
    const struct site *site;
    const struct location *location;
};

static inline struct call wait_frame_call(const struct wait_frame *frame)
{
    return (struct call){frame->pc, frame->site, frame->location};
}

/* What is kept of a trace once its calls are freed. */
struct wait_stack {
    struct call own;
    /* Innermost first, without system code or direct recursion. */
    struct wait_frame callers[MOST_WAIT_CALLERS];
    uint32_t caller_count;
    uint32_t depth; /* of `own`, from the outermost call */
};

struct wait_entry {
    const struct tally *tally;
    const struct wait_stack *stack;
    struct amount amount;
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
