/* One frame of a walk, and the ways to move from it to its caller. */
#pragma once

#include "hstack/unwind/unwinder.h"
#include "rule.h"

struct cursor {
    const struct arch *arch;
    const struct snapshot *snapshot;
    struct code_map *map;

    struct registers registers;
    bool is_interrupted; /* the pc is the very instruction, not a return address */
    bool came_by_chain;  /* the last step followed the frame pointer */
    uint64_t missing_address;
};

/* Each step gives TRACE_COMPLETE if it has moved the cursor. Otherwise it says why not. */

enum trace_end cursor_apply(struct cursor *cursor, const struct places *places);
enum trace_end cursor_run_stepper(struct cursor *cursor, const struct site *site);

/* These move the cursor only up the stack, and only to an address that follows a call. */
enum trace_end cursor_try_places(struct cursor *cursor, const struct places *places);
enum trace_end cursor_try_layout(struct cursor *cursor, const struct frame_layout *layout, uint64_t kept);

/* Where the direct call that `caller` made leads, as the site's file numbers it. */
bool cursor_call_target(const struct cursor *caller, const struct site *site, uint64_t *target);

/* For code that has no unwind information. */
enum trace_end cursor_step_stub(struct cursor *cursor);
enum trace_end cursor_step_bare(struct cursor *cursor, struct site *site);

/* By the function's machine code, whatever its unwind information says. */
enum trace_end cursor_step_traced(struct cursor *cursor, const struct site *site);

/* Works out the frame pointer of a thread that was read asleep, from the code of the function. */
bool cursor_recover_fp(struct cursor *cursor, struct site *site);

/* Arm keeps the saved frame pointer anywhere in a frame, so following it gives only a bound for the caller's
 * sp. This works sp out from the caller's own frame pointer, or marks it unknown. */
void cursor_correct_sp(struct cursor *cursor, struct site *site);

/* The site of a frame that returns to `pc`; NULL if no call can have left that address. `likely`, which may
 * be NULL, spares a lookup if it is that site. */
struct site *cursor_caller_site(struct cursor *cursor, uint64_t pc, bool needs_call, struct site *likely);

static inline uint64_t cursor_pc(const struct cursor *cursor)
{
    return cursor->registers.values[cursor->arch->pc] & cursor->arch->code_address_mask;
}
