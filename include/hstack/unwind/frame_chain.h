/* Stacks from `perf record -g`. The kernel follows frame pointers blindly: it passes over the caller of a
 * function that has none, and wanders off where one is used for something else. The unwind tables say which
 * functions those are. */
#pragma once

#include "hstack/unwind/unwinder.h"

/* All zeros is ready. */
struct chain_checker {
    VECTOR(uint8_t) links; /* by site id */
    struct site *gap;      /* stands for callers that were passed over */
};

/* Appends the part of the chain that can be believed to the walk's frames, and sets its end. */
void frame_chain_walk(struct chain_checker *checker, struct code_map *map, const uint64_t *chain,
                      size_t length, struct walk *walk);

void chain_checker_free(struct chain_checker *checker);
