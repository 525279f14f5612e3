/* What the unwinder knew at each frame. Argument values are read from it. */
#pragma once

#include "hstack/base/vector.h"
#include "hstack/model/registers.h"

struct frame_state {
    struct registers registers; /* only those whose values in this frame are known */
    uint64_t cfa_known;         /* 0 or 1; a whole word, as states are compared word by word */
    uint64_t cfa;
};

/* The states of a stack, pushed innermost first. A state is large and differs little from its neighbour, so
 * only the changes are kept. All zeros is an empty list. */
struct frame_states {
    size_t count;
    struct frame_state latest; /* it may be changed until the next push */
    struct frame_state previous;
    VECTOR(uint64_t) changes; /* for each push: the words that `previous` lost, and then a mask of them */
};

void frame_states_push(struct frame_states *states, struct frame_state state);

/* It writes nothing through `changes`, so popping a copy of the struct leaves the original whole. */
struct frame_state frame_states_pop(struct frame_states *states);

/* Gives back the memory of the states that have been popped. */
void frame_states_shrink(struct frame_states *states);

void frame_states_clear(struct frame_states *states);
void frame_states_free(struct frame_states *states);
