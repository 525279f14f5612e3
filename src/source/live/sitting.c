#include "sitting.h"

struct sitting *sitting_new(const struct snapshot *snapshot, const struct walk *walk)
{
    struct snapshot *clone = snapshot_clone(snapshot);
    struct sitting *sitting =
        NEW(struct sitting, *clone, {.keeps_states = true, .end = walk->end},
            snapshot_clone_size(snapshot) + walk->frames.count * sizeof(struct frame_state), clone);
    for (size_t i = 0; i < walk->frames.count; i++) {
        VECTOR_PUSH(&sitting->walk.frames, walk->frames.items[i]);
        VECTOR_PUSH(&sitting->walk.states, walk->states.items[i]);
    }
    return sitting;
}

void sitting_free(struct sitting *sitting)
{
    if (!sitting)
        return;
    walk_free(&sitting->walk);
    snapshot_free(sitting->clone);
    free(sitting);
}
