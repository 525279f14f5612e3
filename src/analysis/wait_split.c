/* Divides the waits at one place by their callers. */
#include "wait_split.h"

#include "hstack/base/cleanup.h"

/* A branch needs this share of one thread's time for a row of its own. */
enum { LEAST_BRANCH_PERCENT = 5 };

static struct wait_stack *wait_stack_new(const struct tally_walk *walk)
{
    struct wait_stack *stack = NEW(struct wait_stack, .own = *walk->own);
    if (!walk->own->site)
        return stack;
    const struct call *last = walk->own, *end = walk->calls->list.items + walk->calls->list.count;
    stack->depth = end - walk->own;
    for (const struct call *call = last + 1; call < end && stack->caller_count < MOST_WAIT_CALLERS; call++) {
        bool recurses = call->location->function && call->location->function == last->location->function;
        if (recurses || call_is_system(call))
            continue;
        stack->callers[stack->caller_count++] = (struct wait_frame){call->pc, call->site, call->location};
        last = call;
    }
    return stack;
}

/* A row may show the line of a near caller, but only the name of a farther one. */
static int compare_callers(const struct wait_stack *a, const struct wait_stack *b, uint32_t level)
{
    if (level >= a->caller_count || level >= b->caller_count)
        return COMPARE(level < a->caller_count, level < b->caller_count);
    struct call left = wait_frame_call(&a->callers[level]), right = wait_frame_call(&b->callers[level]);
    if (left.location == right.location)
        return 0;
    struct place (*place_of)(const struct call *) =
        level < NEAR_WAIT_CALLERS ? call_place : call_function_place;
    struct place here = place_of(&left), there = place_of(&right);
    return memcmp(&here, &there, sizeof here);
}

static int compare_at_level(const void *left, const void *right, void *level)
{
    const struct wait_entry *a = left, *b = right;
    return compare_callers(a->stack, b->stack, *(const uint32_t *)level);
}

/* The first level at which the callers differ, or MOST_WAIT_CALLERS. */
static uint32_t part_parting_level(struct wait_part part)
{
    uint32_t parting = MOST_WAIT_CALLERS;
    for (const struct wait_entry *entry = part.first + 1; parting && entry < part.end; entry++)
        for (uint32_t level = 0; level < parting && entry->stack != entry[-1].stack; level++)
            if (compare_callers(entry->stack, entry[-1].stack, level) != 0)
                parting = level;
    return parting;
}

static void add_whole(struct wait_parts *parts, struct wait_part part)
{
    part.shared_callers = MIN(part_parting_level(part), part.first->stack->caller_count);
    VECTOR_PUSH(&parts->list, part);
}

static struct wait_part branch_at(struct wait_part part, const struct wait_entry *first, uint32_t level)
{
    struct wait_part branch = {first, first, .telling = part.telling | 1U << level};
    while (branch.end < part.end && compare_callers(first->stack, branch.end->stack, level) == 0)
        branch.end++;
    return branch;
}

static bool deserves_row(struct wait_part branch, const struct run_facts *run)
{
    uint64_t weight = 0;
    for (const struct wait_entry *entry = branch.first; entry < branch.end; entry++)
        weight += entry->amount.weight;
    return run->single || weight >= run->duration / 100 * LEAST_BRANCH_PERCENT;
}

/* Moves the small branches to the end, in order, and returns the first of their entries. */
static const struct wait_entry *gather_small_branches(struct wait_part part, uint32_t level,
                                                      const struct run_facts *run, size_t *large_count)
{
    VECTOR(struct wait_entry) small = {0};
    struct wait_entry *kept = (struct wait_entry *)part.first;
    for (struct wait_part branch = {.end = part.first}; branch.end < part.end;) {
        branch = branch_at(part, branch.end, level);
        bool is_large = deserves_row(branch, run);
        *large_count += is_large;
        for (const struct wait_entry *entry = branch.first; entry < branch.end; entry++) {
            if (is_large)
                *kept++ = *entry;
            else
                VECTOR_PUSH(&small, *entry);
        }
    }
    for (size_t i = 0; i < small.count; i++)
        kept[i] = small.items[i];
    VECTOR_FREE(&small);
    return kept;
}

static void split(struct wait_parts *parts, struct wait_part part, const struct run_facts *run)
{
    uint32_t level = part_parting_level(part);
    if (level == MOST_WAIT_CALLERS || !deserves_row(part, run)) {
        add_whole(parts, part);
        return;
    }
    qsort_r((struct wait_entry *)part.first, (size_t)(part.end - part.first), sizeof *part.first,
            compare_at_level, &level);
    size_t large_count = 0;
    struct wait_part large = part, small = part;
    large.end = small.first = gather_small_branches(part, level, run, &large_count);
    /* Far from the wait, a rare caller says too little to be worth a row. */
    if (large_count < (level < NEAR_WAIT_CALLERS ? 1 : 2)) {
        part.shared_callers = level;
        VECTOR_PUSH(&parts->list, part);
        return;
    }
    for (struct wait_part branch = {.end = large.first}; branch.end < large.end;) {
        branch = branch_at(large, branch.end, level);
        split(parts, branch, run);
    }
    if (small.first == small.end)
        return;
    struct wait_part first = branch_at(small, small.first, level);
    small.is_remainder = true;
    add_whole(parts, first.end == small.end ? first : small);
}

/* A counting sort. */
static void order_by_place(struct wait_parts *parts, size_t place_count)
{
    AUTO_FREE size_t *starts = xcalloc(place_count + 1, sizeof *starts);
    VECTOR_FOR_EACH (entry, &parts->entries)
        starts[entry->place + 1]++;
    for (size_t place = 1; place < place_count; place++)
        starts[place] += starts[place - 1];
    struct wait_entry *ordered = xcalloc(parts->entries.capacity + 1, sizeof *ordered);
    VECTOR_FOR_EACH (entry, &parts->entries)
        ordered[starts[entry->place]++] = *entry;
    free(parts->entries.items);
    parts->entries.items = ordered;
}

static void collect(struct wait_parts *parts, const struct profile *profile)
{
    TABLE(struct numbered_place { struct wait_row_key key; }) places = {0};
    const struct trace *trace = NULL;
    struct wait_stack *stack = NULL;
    for (struct tally_walk walk = {profile, OFF_CPU, .omits_kernel = true}; walk_next(&walk);) {
        if (walk.tally->key.trace != trace)
            stack = *VECTOR_PUSH(&parts->stacks, wait_stack_new(&walk));
        trace = walk.tally->key.trace;
        const struct numbered_place *place = TABLE_ROW(&places, wait_row_key(walk.tally, walk.own));
        VECTOR_PUSH(&parts->entries,
                    (struct wait_entry){walk.tally, stack, walk.amount, (size_t)(place - places.items)});
    }
    order_by_place(parts, places.count);
    TABLE_FREE(&places);
}

/* A lock's row sums up what the lock costs, and runnable threads are at random places. */
static bool may_split(const struct tally_key *key)
{
    return key->state == STATE_WAITING && !wait_row_is_lock(&(struct wait_row){.wait = key->wait});
}

struct wait_parts wait_parts_find(const struct profile *profile)
{
    struct wait_parts parts = {0};
    collect(&parts, profile);
    for (size_t start = 0, end = 0; start < parts.entries.count; start = end) {
        const struct wait_entry *entries = parts.entries.items;
        while (end < parts.entries.count && entries[end].place == entries[start].place)
            end++;
        struct wait_part part = {entries + start, entries + end};
        if (may_split(&part.first->tally->key))
            split(&parts, part, &profile->run);
        else
            add_whole(&parts, part);
    }
    return parts;
}

void wait_parts_free(struct wait_parts *parts)
{
    VECTOR_FOR_EACH (stack, &parts->stacks)
        free(*stack);
    VECTOR_FREE(&parts->stacks);
    VECTOR_FREE(&parts->entries);
    VECTOR_FREE(&parts->list);
}
