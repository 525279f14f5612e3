/* Lets a runtime step through the frames of its own generated code. */
#include "generated.h"

#include "hstack/base/text.h"
#include "hstack/runtime/runtime.h"

/* A frame that takes no stack is called by one that does. */
enum { MOST_EMPTY_FRAMES = 2 };

struct runtime *cursor_generating_runtime(const struct unwind_cursor *cursor)
{
    struct runtime *runtime = runtime_of(cursor->map);
    return runtime && runtime->type->step && runtime->type->has_generated(runtime, cursor_pc(cursor))
               ? runtime
               : NULL;
}

enum trace_end cursor_walk_generated(struct unwind_cursor *cursor, struct runtime *runtime, struct walk *walk)
{
    const uint64_t *sp = &cursor->registers.values[cursor->arch->sp];
    for (unsigned empty = 0; runtime->type->has_generated(runtime, cursor_pc(cursor));) {
        struct registers registers = cursor->registers;
        struct runtime_step step = {cursor->snapshot, &cursor->registers, cursor->is_interrupted};
        uint64_t pc = cursor_pc(cursor);
        walk->outermost_sp = *sp;
        enum trace_end end = runtime->type->step(runtime, &step);
        for (size_t i = 0; i < step.site_count; i++)
            walk_add_frame(walk, pc, step.sites[i], &registers);
        cursor->missing_address = step.missing_address;
        cursor->is_interrupted = cursor->came_by_fp = false;
        empty = *sp > walk->outermost_sp ? 0 : empty + 1;
        if (end != TRACE_COMPLETE)
            return end;
        if (empty > MOST_EMPTY_FRAMES)
            return TRACE_CORRUPT;
        if (walk->frames.count >= UNWIND_DEPTH_LIMIT)
            return TRACE_TOO_DEEP;
    }
    return TRACE_COMPLETE;
}

bool cursor_skip_to_generated(struct unwind_cursor *cursor, struct walk *walk)
{
    struct runtime *runtime = runtime_of(cursor->map);
    struct registers registers = cursor->registers;
    if (!runtime || !runtime->type->find_generated ||
        !runtime->type->find_generated(runtime, cursor->snapshot, &cursor->registers))
        return false;
    struct location gap = {.function = text_intern("[missing-callers]")};
    walk_add_frame(walk, 0, runtime_site(runtime, &gap, true), &registers);
    cursor->is_interrupted = false;
    return true;
}
