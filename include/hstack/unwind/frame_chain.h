/* Checks the call chains of `perf record -g`. The kernel follows the frame pointer without checks: it skips
 * the caller of a function that has none, and records garbage where the register holds something else. The
 * CFI says which functions those are. */
#pragma once

#include "hstack/unwind/unwinder.h"

/* All zeros is a valid initial value. */
struct chain_checker {
    VECTOR(uint8_t) links; /* by site id */
    struct site *gap;      /* stands for callers that were skipped */
};

/* Appends the valid part of the chain to the walk's frames, and sets its end. */
void frame_chain_walk(struct chain_checker *checker, struct code_map *map, const uint64_t *chain,
                      size_t length, struct walk *walk);

/* Whether the unwind tables say that this code has no caller. */
bool frame_chain_is_outermost(struct chain_checker *checker, const struct site *site);

void chain_checker_free(struct chain_checker *checker);
