/* Collects the distinct stacks of one or two profiles, with their amounts. */
#include "hstack/analysis/stack_set.h"

#include "hstack/analysis/label.h"
#include "hstack/analysis/stack_table.h"
#include "hstack/base/cleanup.h"

struct stack_collector {
    struct stack_set set; /* its stacks have the numbers of the table's */
    struct stack_options options;
    struct stack_table table;
};

static uint32_t label_number(void *context, const struct call *call)
{
    struct stack_collector *collector = context;
    struct stack_label *label = TABLE_ROW(&collector->set.labels, call_label(call, collector->options.lines));
    if (!label->module && call->site)
        label->module = call->site->module;
    return (uint32_t)(label - collector->set.labels.items);
}

static void add_profile(struct stack_collector *collector, const struct profile *profile, bool is_baseline)
{
    struct stack_set *set = &collector->set;
    for (struct tally_walk walk = {profile, collector->options.states, .merges_threads = true};
         walk_next(&walk);) {
        size_t number = stack_table_add(&collector->table, &walk);
        if (number == set->stacks.count)
            VECTOR_PUSH(&set->stacks, (struct label_stack){0});
        struct label_stack *stack = &set->stacks.items[number];
        amount_add(is_baseline ? &stack->before : &stack->amount, walk.amount);
        amount_add(is_baseline ? &set->total_before : &set->total, walk.amount);
    }
}

static void reverse(struct label_stack *stack)
{
    for (size_t low = 0, high = stack->depth - 1; low < high; low++, high--) {
        uint32_t label = stack->labels[low];
        stack->labels[low] = stack->labels[high];
        stack->labels[high] = label;
    }
}

/* The table is innermost first even for a top-down set, so a wrapper and its callee of the same name get the
 * callee's module in both orders. */
static void take_labels(struct stack_collector *collector)
{
    for (size_t i = 0; i < collector->set.stacks.count; i++) {
        struct label_stack *stack = &collector->set.stacks.items[i];
        stack->labels = TAKE(collector->table.stacks.items[i].frames);
        stack->depth = collector->table.stacks.items[i].depth;
        if (!collector->options.bottom_up)
            reverse(stack);
    }
}

static int compare_stacks(const void *left, const void *right, void *context)
{
    const struct label_stack *a = left, *b = right;
    const struct stack_label *labels = context;
    for (size_t i = 0; i < a->depth && i < b->depth; i++)
        if (a->labels[i] != b->labels[i])
            return strcmp(labels[a->labels[i]].key, labels[b->labels[i]].key);
    return COMPARE(a->depth, b->depth);
}

struct stack_set stack_set_collect(const struct profile *profile, struct stack_options options)
{
    struct stack_collector collector = {.options = options};
    collector.table =
        (struct stack_table){label_number, &collector, stacks_need_process_names(profile, options.baseline),
                             options.merges_recursion};
    add_profile(&collector, profile, false);
    if (options.baseline)
        add_profile(&collector, options.baseline, true);
    take_labels(&collector);
    stack_table_free(&collector.table);

    struct stack_set set = collector.set;
    if (set.stacks.count)
        qsort_r(set.stacks.items, set.stacks.count, sizeof *set.stacks.items, compare_stacks,
                set.labels.items);
    return set;
}

void stack_set_free(struct stack_set *set)
{
    VECTOR_FOR_EACH (stack, &set->stacks)
        free(stack->labels);
    VECTOR_FREE(&set->stacks);
    TABLE_FREE(&set->labels);
}
