/* Finds the frames of a big stack with hstack's own unwinder. libunwind-ptrace needs a stop, and cannot work
 * out a sleeping thread's frame pointer, which /proc does not show. */
#include "hstack/source/big_stack.h"

#include "hstack/base/cleanup.h"
#include "hstack/unwind/unwinder.h"

struct frame_search {
    struct code_map *map;
    VECTOR(uint64_t) found; /* the addresses that the snapshot lacked */
    size_t most_found;
};

static void frame_search_free(struct frame_search *search)
{
    VECTOR_FREE(&search->found);
}

static bool add_missing_pieces(struct stack_pieces *pieces, void *context)
{
    struct frame_search *search = context;
    CLEANUP(walk_free) struct walk walk = {0};
    for (;;) {
        unwind(search->map, pieces->snapshot, &walk);
        if (walk.end != TRACE_COPY_ENDED)
            return true;
        size_t count = pieces->snapshot->piece_count;
        if (walk.frames.count > pieces->most_frames || search->found.count == search->most_found ||
            !stack_pieces_add_around(pieces, walk.missing_address))
            return false;
        if (pieces->snapshot->piece_count == count)
            return true; /* the address is unreadable, so a whole copy would lack it too */
        VECTOR_PUSH(&search->found, walk.missing_address);
    }
}

void sleeping_stack_copy(struct code_map *map, pid_t tid, const struct stack_plan *plan,
                         struct address_span stack, uint8_t *buffer, struct snapshot *snapshot)
{
    CLEANUP(frame_search_free) struct frame_search search = {map, .most_found = MOST_PIECES};
    stack_copy_sparse(tid, plan, stack, buffer, snapshot, add_missing_pieces, &search);
}

void stack_plan_find_frames(struct code_map *map, pid_t tid, struct stack_plan *plan,
                            const struct snapshot *snapshot)
{
    plan->known_frame_count = 0;
    if (!stack_plan_is_big(plan))
        return;
    /* Only what every copy holds, so that the known frames cover all the rest. */
    struct snapshot trial = *snapshot;
    trial.range_count = MIN(trial.range_count, 1);
    trial.ranges[0].size = MIN(trial.ranges[0].size, USUAL_REACH);
    trial.piece_count = 0;

    AUTO_FREE struct piece_store *store = xmalloc(sizeof *store);
    CLEANUP(frame_search_free) struct frame_search search = {map, .most_found = MOST_KNOWN_FRAMES};
    if (add_missing_pieces(&(struct stack_pieces){tid, &trial, store, SIZE_MAX}, &search))
        VECTOR_FOR_EACH (address, &search.found)
            plan->known_frames[plan->known_frame_count++] = *address;
}
