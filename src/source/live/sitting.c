#include "sitting.h"

struct sitting *sitting_new(const struct snapshot *snapshot, const struct walk *walk)
{
    size_t stack_size = 0;
    for (unsigned i = 0; i < snapshot->range_count; i++)
        stack_size += snapshot->ranges[i].size;
    struct sitting *sitting = xmalloc(sizeof *sitting + stack_size);
    *sitting = (struct sitting){*snapshot,
                                {.keeps_states = true, .end = walk->end},
                                stack_size + walk->frames.count * sizeof(struct frame_state)};

    uint8_t *next = sitting->stack;
    for (unsigned i = 0; i < snapshot->range_count; i++) {
        sitting->snapshot.ranges[i].bytes = next;
        next = mempcpy(next, snapshot->ranges[i].bytes, snapshot->ranges[i].size);
    }
    for (size_t i = 0; i < walk->frames.count; i++) {
        VECTOR_PUSH(&sitting->walk.frames, walk->frames.items[i]);
        VECTOR_PUSH(&sitting->walk.states, walk->states.items[i]);
    }
    return sitting;
}

void sitting_free(struct sitting *sitting)
{
    if (sitting)
        walk_free(&sitting->walk);
    free(sitting);
}
