/* Frames of code that the process's runtime has generated, and can unwind itself. */
#pragma once

#include "cursor.h"

/* NULL unless the cursor is in such code. */
struct runtime *cursor_generating_runtime(const struct unwind_cursor *cursor);

/* Adds frames until the cursor is in other code. */
enum trace_end cursor_walk_generated(struct unwind_cursor *cursor, struct runtime *runtime,
                                     struct walk *walk);

/* Where native code cannot be unwound: marks the gap, and moves to the generated code that called it. */
bool cursor_skip_to_generated(struct unwind_cursor *cursor, struct walk *walk);
