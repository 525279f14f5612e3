#include "hstack/analysis/stack_set.h"

#include "hstack/analysis/label.h"
#include "hstack/analysis/walk.h"
#include "hstack/base/text.h"

struct known_location {
    const struct location *key;
    uint32_t label; /* plus 1 */
};

struct known_trace {
    struct {
        const struct trace *trace;
        const char *process;
    } key;
    size_t stack; /* plus 1 */
};

struct collector {
    struct stack_set set;
    struct stack_options options;
    bool names_processes;
    TABLE(struct known_location) locations;
    TABLE(struct known_trace) traces;
};

static uint32_t label_number(struct stack_set *set, const char *text, const struct module *module)
{
    struct stack_label *label = TABLE_ROW(&set->labels, text);
    if (!label->module)
        label->module = module;
    return (uint32_t)(label - set->labels.items);
}

static uint32_t call_number(struct collector *collector, const struct call *call)
{
    struct known_location *known = TABLE_ROW(&collector->locations, call->location);
    if (!known->label)
        known->label =
            1 + label_number(&collector->set, call_label(call, collector->options.lines), call->site->module);
    return known->label - 1;
}

static struct label_stack label_calls(struct collector *collector, const struct call_list *calls,
                                      const char *process)
{
    uint32_t *labels = xmalloc((calls->list.count + 2) * sizeof *labels);
    size_t depth = 0;
    for (size_t i = 0; i < calls->list.count; i++) {
        uint32_t label = call_number(collector, &calls->list.items[i]);
        if (!collector->options.merges_recursion || depth == 0 || labels[depth - 1] != label)
            labels[depth++] = label;
    }
    if (calls->end != TRACE_COMPLETE || depth == 0)
        labels[depth++] = label_number(&collector->set, text_intern(INCOMPLETE_LABEL), NULL);
    if (process)
        labels[depth++] = label_number(&collector->set, *process ? process : text_intern("??"), NULL);

    for (size_t i = 0; !collector->options.bottom_up && i < depth / 2; i++) {
        uint32_t inner = labels[i];
        labels[i] = labels[depth - 1 - i];
        labels[depth - 1 - i] = inner;
    }
    return (struct label_stack){.depth = depth, .labels = labels};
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

static void sort_and_merge(struct stack_set *set)
{
    struct label_stack *stacks = set->stacks.items;
    if (!stacks)
        return;
    qsort_r(stacks, set->stacks.count, sizeof *stacks, compare_stacks, set->labels.items);
    size_t kept = 1;
    for (size_t i = 1; i < set->stacks.count; i++) {
        if (compare_stacks(&stacks[kept - 1], &stacks[i], set->labels.items) == 0) {
            amount_add(&stacks[kept - 1].amount, stacks[i].amount);
            amount_add(&stacks[kept - 1].before, stacks[i].before);
            free(stacks[i].labels);
        } else {
            stacks[kept++] = stacks[i];
        }
    }
    set->stacks.count = kept;
}

static void add_profile(struct collector *collector, const struct profile *profile, bool is_baseline)
{
    struct stack_set *set = &collector->set;
    for (struct tally_walk walk = {profile, collector->options.states, .merges_threads = true};
         walk_next(&walk);) {
        const char *process = collector->names_processes ? walk.tally->key.thread->process->name : NULL;
        struct known_trace *known = TABLE_ROW(&collector->traces, {walk.tally->key.trace, process});
        if (!known->stack) {
            VECTOR_PUSH(&set->stacks, label_calls(collector, walk.calls, process));
            known->stack = set->stacks.count;
        }
        struct label_stack *stack = &set->stacks.items[known->stack - 1];
        amount_add(is_baseline ? &stack->before : &stack->amount, walk.amount);
        amount_add(is_baseline ? &set->total_before : &set->total, walk.amount);
    }
}

struct stack_set stack_set_collect(const struct profile *profile, struct stack_options options)
{
    struct collector collector = {.options = options};
    collector.names_processes =
        profile->processes.count > 1 || (options.baseline && options.baseline->processes.count > 1);
    add_profile(&collector, profile, false);
    if (options.baseline)
        add_profile(&collector, options.baseline, true);
    TABLE_FREE(&collector.locations);
    TABLE_FREE(&collector.traces);
    sort_and_merge(&collector.set);
    return collector.set;
}

void stack_set_free(struct stack_set *set)
{
    VECTOR_FOR_EACH (stack, &set->stacks)
        free(stack->labels);
    VECTOR_FREE(&set->stacks);
    TABLE_FREE(&set->labels);
}
