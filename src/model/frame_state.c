/* Keeps a stack's frame states as the differences between neighbours. */
#include "hstack/model/frame_state.h"

enum { WORD_COUNT = sizeof(struct frame_state) / sizeof(uint64_t) };
_Static_assert(WORD_COUNT <= 64, "a mask has a bit for each word");

typedef uint64_t __attribute__((may_alias)) state_word;

void frame_states_push(struct frame_states *states, struct frame_state state)
{
    const state_word *previous = (state_word *)&states->previous, *latest = (state_word *)&states->latest;
    uint64_t mask = 0;
    for (unsigned i = 0; i < WORD_COUNT; i++)
        if (previous[i] != latest[i]) {
            VECTOR_PUSH(&states->changes, previous[i]);
            mask |= UINT64_C(1) << i;
        }
    VECTOR_PUSH(&states->changes, mask);
    states->previous = states->latest;
    states->latest = state;
    states->count++;
}

struct frame_state frame_states_pop(struct frame_states *states)
{
    struct frame_state state = states->latest;
    states->latest = states->previous;
    uint64_t mask = states->changes.items[--states->changes.count];
    states->changes.count -= (size_t)__builtin_popcountll(mask);
    for (size_t at = states->changes.count; mask; mask &= mask - 1)
        ((state_word *)&states->previous)[__builtin_ctzll(mask)] = states->changes.items[at++];
    states->count--;
    return state;
}

void frame_states_shrink(struct frame_states *states)
{
    states->changes.capacity = states->changes.count;
    states->changes.items = xrealloc(states->changes.items, states->changes.count * sizeof(uint64_t));
}

void frame_states_clear(struct frame_states *states)
{
    states->count = states->changes.count = 0;
}

void frame_states_free(struct frame_states *states)
{
    VECTOR_FREE(&states->changes);
    states->count = 0;
}
