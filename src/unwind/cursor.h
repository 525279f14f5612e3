/* The registers of the frame being unwound, and the basic steps to its caller. */
#pragma once

#include "hstack/unwind/unwinder.h"
#include "rule.h"

struct unwind_cursor {
    const struct arch *arch;
    const struct snapshot *snapshot;
    struct code_map *map;

    struct registers registers;
    bool is_interrupted; /* the pc is that of an interrupted instruction, not a return address */
    bool came_by_fp;     /* the last step followed the frame pointer */
    uint64_t missing_address;

    struct go_crossing *crossing; /* NULL if the walk must keep to the snapshot */
    struct late_stack *late;      /* for what the snapshot lacks, once the walk has left it; or NULL */
};

bool cursor_read_word(const struct unwind_cursor *cursor, uint64_t address, uint64_t *word);

/* Each step gives TRACE_COMPLETE if it has moved the cursor. Otherwise it says why not. */

enum trace_end cursor_apply(struct unwind_cursor *cursor, const struct register_rules *rules);
enum trace_end cursor_run_stepper(struct unwind_cursor *cursor, const struct site *site);

/* These move the cursor only up the stack, and only to an address that follows a call. */
enum trace_end cursor_try_rules(struct unwind_cursor *cursor, const struct register_rules *rules);
enum trace_end cursor_try_layout(struct unwind_cursor *cursor, const struct frame_layout *layout,
                                 uint64_t kept);

/* If `caller` made a direct call within the site's file: its target, as an address in that file. */
bool cursor_call_target(const struct unwind_cursor *caller, const struct site *site, uint64_t *target);

/* The site of a frame that returns to `pc`; NULL if that is not code, or if `needs_call` and it follows no
 * call. `likely`, which may be NULL, is a guess that saves a lookup. */
struct site *cursor_caller_site(struct unwind_cursor *cursor, uint64_t pc, bool needs_call,
                                struct site *likely);

static inline void walk_add_frame(struct walk *walk, uint64_t pc, struct site *site,
                                  const struct registers *registers)
{
    VECTOR_PUSH(&walk->frames, (struct frame){pc, site});
    if (walk->keeps_states)
        frame_states_push(&walk->states, (struct frame_state){.registers = *registers});
}

static inline uint64_t cursor_pc(const struct unwind_cursor *cursor)
{
    return cursor->registers.values[cursor->arch->pc] & cursor->arch->code_address_mask;
}
