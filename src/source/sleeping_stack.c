/* Finds the frames of a sleeping thread with hstack's own unwinder: libunwind-ptrace needs a stop, and cannot
 * work out the frame pointer, which /proc does not show. */
#include "hstack/source/sleeping_stack.h"

#include "hstack/base/cleanup.h"
#include "hstack/unwind/unwinder.h"

static bool add_missing_pieces(struct stack_pieces *pieces, void *map)
{
    CLEANUP(walk_free) struct walk walk = {0};
    for (;;) {
        unwind(map, pieces->snapshot, &walk);
        if (walk.end != TRACE_COPY_ENDED)
            return true;
        size_t count = pieces->snapshot->piece_count;
        if (walk.frames.count > pieces->most_frames || !stack_pieces_add_around(pieces, walk.missing_address))
            return false;
        if (pieces->snapshot->piece_count == count)
            return true; /* the address is unreadable, so a whole copy would lack it too */
    }
}

void sleeping_stack_copy(struct code_map *map, pid_t tid, const struct stack_plan *plan,
                         struct address_span stack, uint8_t *buffer, struct snapshot *snapshot)
{
    stack_copy_sparse(tid, plan, stack, buffer, snapshot, add_missing_pieces, map);
}
