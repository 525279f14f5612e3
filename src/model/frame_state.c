/* Keeps a stack's frame states as the differences between neighbours. */
#include "hstack/model/frame_state.h"

/* The registers' values come first. */
enum { KNOWN_WORD = REGISTER_COUNT, CFA_WORD, WORD_COUNT, CFA_KNOWN_BIT = WORD_COUNT };

static uint64_t *word_of(struct frame_state *state, unsigned index)
{
    return index == KNOWN_WORD ? &state->registers.known
           : index == CFA_WORD ? &state->cfa
                               : &state->registers.values[index];
}

void frame_states_push(struct frame_states *states, struct frame_state state)
{
    uint64_t mask = (uint64_t)states->previous.cfa_known << CFA_KNOWN_BIT;
    for (unsigned i = 0; i < WORD_COUNT; i++) {
        uint64_t word = *word_of(&states->previous, i);
        if (word != *word_of(&states->latest, i)) {
            VECTOR_PUSH(&states->changes, word);
            mask |= UINT64_C(1) << i;
        }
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
    states->previous.cfa_known = mask >> CFA_KNOWN_BIT & 1;
    for (unsigned i = WORD_COUNT; i-- > 0;)
        if (mask >> i & 1)
            *word_of(&states->previous, i) = states->changes.items[--states->changes.count];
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
