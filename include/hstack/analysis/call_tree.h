/* Stacks merged by their common prefixes. */
#pragma once

#include "hstack/analysis/stack_set.h"

struct call_node {
    const char *label;           /* NULL at the root */
    const struct module *module; /* as in struct stack_label */
    struct amount total;
    struct amount before; /* its total in the baseline */
    struct amount self;   /* of the stacks that end here */
    uint32_t depth;       /* 0 at the root */
    uint32_t end;         /* the first node after its descendants */
};

/* The root comes first, and each node is followed by its descendants, so that no reader needs recursion.
 * The children of node i are i + 1, then that one's `end`, and so on up to its own `end`. */
struct call_tree {
    VECTOR(struct call_node) nodes;
};

enum tree_order { TREE_BY_NAME, TREE_BY_AMOUNT };

/* Leaves out nodes below `least_share` percent in both profiles; their parents' totals include them. */
struct call_tree call_tree_build(const struct stack_set *set, enum tree_order order, double least_share);
void call_tree_free(struct call_tree *tree);
