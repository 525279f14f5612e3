/* Interns stacks as lists of frame numbers. The caller decides which calls are the same frame. */
#pragma once

#include "hstack/analysis/walk.h"
#include "hstack/base/table.h"

/* Called once for each location and pc. The call has no site if it is a placeholder or names a process. */
typedef uint32_t frame_numberer(void *context, const struct call *call);

struct numbered_stack {
    uint32_t *frames;
    size_t depth; /* at least 1 */
};

/* Set the first five members, and the rest to zero. */
struct stack_table {
    frame_numberer *number;
    void *context;
    bool names_processes;  /* the outermost frame is the name of the process */
    bool merges_recursion; /* a frame that calls itself directly appears once */
    bool outermost_first;

    VECTOR(struct numbered_stack) stacks; /* in the order of their first use */

    struct hash_index index;
    TABLE(struct numbered_call) calls;
    TABLE(struct process_frame) processes;
    VECTOR(uint32_t) frames; /* of the stack being added */
    struct {
        const struct trace *trace;
        const char *process;
        size_t stack;
    } last;
};

/* Whether stacks need the name of their process to be told apart. `baseline` may be NULL. */
bool stacks_need_process_names(const struct profile *profile, const struct profile *baseline);

/* The number of the stack that the walk is at. It includes the placeholder, if there is one. */
size_t stack_table_add(struct stack_table *table, const struct tally_walk *walk);

/* Adds every admitted stack. Returns their numbers in a new array, by trace id. Not for `names_processes`. */
size_t *stack_table_add_all(struct stack_table *table, const struct profile *profile,
                            enum state_filter states);

uint32_t stack_table_frame(struct stack_table *table, const struct call *call);

void stack_table_free(struct stack_table *table);
