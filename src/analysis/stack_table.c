/* Turns each stack into frame numbers, and keeps one copy of each distinct list. */
#include "hstack/analysis/stack_table.h"

#include "hstack/base/text.h"

struct numbered_call {
    struct {
        const struct location *location;
        uint64_t pc;
    } key;
    uint32_t frame; /* plus 1 */
};

struct process_frame {
    const char *key; /* the name */
    struct location *location;
};

bool stacks_need_process_names(const struct profile *profile, const struct profile *baseline)
{
    return profile->processes.count > 1 || (baseline && baseline->processes.count > 1);
}

uint32_t stack_table_frame(struct stack_table *table, const struct call *call)
{
    struct numbered_call *known = TABLE_ROW(&table->calls, {call->location, call->pc});
    if (!known->frame)
        known->frame = 1 + table->number(table->context, call);
    return known->frame - 1;
}

static struct call process_call(struct stack_table *table, const char *name)
{
    struct process_frame *row = TABLE_ROW(&table->processes, name);
    if (!row->location)
        row->location = NEW(struct location, .function = *name ? name : text_intern("??"));
    return (struct call){.location = row->location};
}

static void number_frames(struct stack_table *table, const struct call_list *calls, const char *process)
{
    struct call roots[2];
    size_t count = calls->list.count, depth = count;
    const struct call *placeholder = call_list_placeholder(calls);
    if (placeholder)
        roots[depth++ - count] = *placeholder;
    if (process)
        roots[depth++ - count] = process_call(table, process);

    __auto_type frames = &table->frames;
    frames->count = 0;
    for (size_t step = 0; step < depth; step++) {
        size_t i = table->outermost_first ? depth - 1 - step : step;
        uint32_t frame = stack_table_frame(table, i < count ? &calls->list.items[i] : &roots[i - count]);
        bool repeats = i < count && frames->count && frames->items[frames->count - 1] == frame;
        if (!(repeats && table->merges_recursion))
            VECTOR_PUSH(frames, frame);
    }
}

static size_t intern_frames(struct stack_table *table)
{
    __auto_type stacks = &table->stacks;
    const uint32_t *frames = table->frames.items;
    size_t depth = table->frames.count, size = depth * sizeof *frames;
    /* hash_words leaves out the last frame of an odd number. */
    uint64_t hash = hash_mix(hash_words(frames, size), frames[depth - 1]);
    size_t number = HASH_INDEX_FIND(&table->index, hash, stacks->count, known,
                                    stacks->items[known].depth == depth &&
                                        memcmp(stacks->items[known].frames, frames, size) == 0);
    if (number == stacks->count)
        VECTOR_PUSH(stacks, (struct numbered_stack){xmemdup(frames, size, size), depth});
    return number;
}

size_t stack_table_add(struct stack_table *table, const struct tally_walk *walk)
{
    const struct tally_key *key = &walk->tally->key;
    const char *process = table->names_processes ? key->thread->process->name : NULL;
    /* A walk gives the tallies of one trace in a row. */
    if (key->trace != table->last.trace || process != table->last.process) {
        number_frames(table, walk->calls, process);
        table->last.trace = key->trace;
        table->last.process = process;
        table->last.stack = intern_frames(table);
    }
    return table->last.stack;
}

size_t *stack_table_add_all(struct stack_table *table, const struct profile *profile,
                            enum state_filter states)
{
    size_t *by_trace = xcalloc(profile->traces.count, sizeof *by_trace);
    for (struct tally_walk walk = {profile, states}; walk_next(&walk);)
        by_trace[walk.tally->key.trace->id] = stack_table_add(table, &walk);
    return by_trace;
}

void stack_table_free(struct stack_table *table)
{
    VECTOR_FOR_EACH (stack, &table->stacks)
        free(stack->frames);
    VECTOR_FOR_EACH (process, &table->processes)
        free(process->location);
    VECTOR_FREE(&table->stacks);
    hash_index_free(&table->index);
    TABLE_FREE(&table->calls);
    TABLE_FREE(&table->processes);
    VECTOR_FREE(&table->frames);
}
