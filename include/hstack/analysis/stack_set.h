/* The distinct stacks of a profile as lists of labels, for folded text, trees and flame graphs. */
#pragma once

#include "hstack/analysis/amount.h"
#include "hstack/base/table.h"

struct stack_options {
    enum state_filter states;
    bool lines;
    bool bottom_up;                 /* the innermost call first */
    bool merges_recursion;          /* a function that calls itself directly appears once */
    const struct profile *baseline; /* its stacks join the set, and count as `before`; or NULL */
};

struct stack_label {
    const char *key;             /* the text, from call_label */
    const struct module *module; /* of its first use; NULL for a process and for a placeholder */
};

struct label_stack {
    struct amount amount, before;
    size_t depth;     /* at least 1 */
    uint32_t *labels; /* their numbers in the set */
};

/* Where there are several processes, the outermost label is the name of one. */
struct stack_set {
    TABLE(struct stack_label) labels;
    VECTOR(struct label_stack) stacks; /* in alphabetical order */
    struct amount total, total_before;
};

struct stack_set stack_set_collect(const struct profile *profile, struct stack_options options);
void stack_set_free(struct stack_set *set);
