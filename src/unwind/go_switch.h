/* Go's switches between a goroutine's stack and its thread's, on x86-64. A snapshot holds only the stack that
 * was in use, so the other is read afterwards, and counts only if its calls lead to the frames of the first.
 */
#pragma once

#include "cursor.h"
#include "late_stack.h"

struct go_crossing {
    size_t first_frame; /* the first that lies beyond a switch; 0 if none does */
    struct late_stack stack;
};

/* For RULE_GO_SWITCH. The walk has the frames so far, the site's last. Without `cursor->crossing`, it reads
 * only the snapshot. */
enum trace_end cursor_step_go_switch(struct unwind_cursor *cursor, struct site *site,
                                     const struct walk *walk);

/* Whether the frames beyond the first switch make a whole stack, in which each call leads to its callee. */
bool go_crossing_holds(const struct go_crossing *crossing, const struct walk *walk);
