#include "hstack/analysis/stack_set.h"

#include "hstack/analysis/label.h"
#include "hstack/analysis/walk.h"
#include "hstack/base/text.h"

struct known_location {
    const struct location *key;
    uint32_t label; /* plus 1 */
};

struct collector {
    struct stack_set set;
    struct stack_options options;
    bool names_processes;
    TABLE(struct known_location) locations;
    struct hash_index stacks;
    VECTOR(uint32_t) labels; /* of the stack at hand */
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
        known->label = 1 + label_number(&collector->set, call_label(call, collector->options.lines),
                                        call->site ? call->site->module : NULL);
    return known->label - 1;
}

static void label_calls(struct collector *collector, const struct call_list *calls, const char *process)
{
    __auto_type labels = &collector->labels;
    labels->count = 0;
    VECTOR_FOR_EACH (call, &calls->list) {
        uint32_t label = call_number(collector, call);
        if (!collector->options.merges_recursion || labels->count == 0 ||
            labels->items[labels->count - 1] != label)
            VECTOR_PUSH(labels, label);
    }
    const struct call *placeholder = call_list_placeholder(calls);
    if (placeholder)
        VECTOR_PUSH(labels, call_number(collector, placeholder));
    if (process)
        VECTOR_PUSH(labels, label_number(&collector->set, *process ? process : text_intern("??"), NULL));

    for (size_t i = 0; !collector->options.bottom_up && i < labels->count / 2; i++) {
        uint32_t inner = labels->items[i];
        labels->items[i] = labels->items[labels->count - 1 - i];
        labels->items[labels->count - 1 - i] = inner;
    }
}

/* The stack with the labels at hand. */
static struct label_stack *find_stack(struct collector *collector)
{
    __auto_type stacks = &collector->set.stacks;
    const uint32_t *labels = collector->labels.items;
    size_t depth = collector->labels.count, size = depth * sizeof *labels;
    size_t number = HASH_INDEX_FIND(
        &collector->stacks, hash_mix(hash_words(labels, size), labels[depth - 1]), stacks->count, known,
        stacks->items[known].depth == depth && memcmp(stacks->items[known].labels, labels, size) == 0);
    if (number == stacks->count)
        VECTOR_PUSH(stacks, (struct label_stack){.depth = depth, .labels = xmemdup(labels, size, size)});
    return &stacks->items[number];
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

static void add_profile(struct collector *collector, const struct profile *profile, bool is_baseline)
{
    struct stack_set *set = &collector->set;
    struct label_stack *stack = NULL;
    const struct trace *trace = NULL;
    const char *process = NULL;
    for (struct tally_walk walk = {profile, collector->options.states, .merges_threads = true};
         walk_next(&walk);) {
        const struct tally_key *key = &walk.tally->key;
        const char *name = collector->names_processes ? key->thread->process->name : NULL;
        if (!stack || key->trace != trace || name != process) {
            label_calls(collector, walk.calls, name);
            stack = find_stack(collector);
            trace = key->trace;
            process = name;
        }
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
    hash_index_free(&collector.stacks);
    VECTOR_FREE(&collector.labels);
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
