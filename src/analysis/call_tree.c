/* Builds a call tree from sorted stacks. Those below one node are adjacent, so small branches are skipped
 * whole. */
#include "hstack/analysis/call_tree.h"

struct branch {
    const struct label_stack *first, *end;
    uint32_t depth;
    struct amount total, before;
};

struct tree_builder {
    const struct stack_set *set;
    enum tree_order order;
    double least_share;
    VECTOR(struct branch) pending; /* the last one is next */
};

static int compare_pending(const void *left, const void *right, void *context)
{
    const struct branch *a = left, *b = right;
    const struct tree_builder *builder = context;
    int order = builder->order == TREE_BY_AMOUNT ? amount_order(b->total, a->total) : 0;
    return order ? order : COMPARE(b->first, a->first);
}

/* Returns the parent's self amount. */
static struct amount queue_children(struct tree_builder *builder, struct branch parent)
{
    struct amount self = {0};
    const struct label_stack *stack = parent.first;
    if (stack != parent.end && stack->depth == parent.depth)
        self = stack++->amount;

    size_t siblings = builder->pending.count;
    while (stack != parent.end) {
        struct branch child = {.first = stack, .depth = parent.depth + 1};
        for (; stack != parent.end && stack->labels[parent.depth] == child.first->labels[parent.depth];
             stack++) {
            amount_add(&child.total, stack->amount);
            amount_add(&child.before, stack->before);
        }
        child.end = stack;
        if (amount_share(child.total, builder->set->total) >= builder->least_share ||
            amount_share(child.before, builder->set->total_before) >= builder->least_share)
            VECTOR_PUSH(&builder->pending, child);
    }
    qsort_r(builder->pending.items + siblings, builder->pending.count - siblings, sizeof(struct branch),
            compare_pending, builder);
    return self;
}

static void find_ends(struct call_tree *tree)
{
    struct call_node *nodes = tree->nodes.items;
    for (size_t i = tree->nodes.count; i-- > 0;) {
        uint32_t end = i + 1;
        while (end < tree->nodes.count && nodes[end].depth > nodes[i].depth)
            end = nodes[end].end;
        nodes[i].end = end;
    }
}

struct call_tree call_tree_build(const struct stack_set *set, enum tree_order order, double least_share)
{
    struct call_tree tree = {0};
    struct tree_builder builder = {set, order, least_share};
    const struct label_stack *stacks = set->stacks.items;
    VECTOR_PUSH(&builder.pending, (struct branch){stacks, stacks ? stacks + set->stacks.count : NULL, 0,
                                                  set->total, set->total_before});
    while (builder.pending.count) {
        struct branch branch = builder.pending.items[--builder.pending.count];
        struct call_node node = {.total = branch.total, .before = branch.before, .depth = branch.depth};
        if (branch.depth) {
            const struct stack_label *label = &set->labels.items[branch.first->labels[branch.depth - 1]];
            node.label = label->key;
            node.module = label->module;
        }
        node.self = queue_children(&builder, branch);
        VECTOR_PUSH(&tree.nodes, node);
    }
    VECTOR_FREE(&builder.pending);
    find_ends(&tree);
    return tree;
}

void call_tree_free(struct call_tree *tree)
{
    VECTOR_FREE(&tree->nodes);
}
