/* The unwinder's main loop: applies each frame's rule until the stack ends. */
#include "hstack/unwind/unwinder.h"

#include "frame_pointer.h"
#include "generated.h"
#include "go_switch.h"
#include "no_cfi.h"

/* sp rises with each frame, except where a signal or a coroutine changes stacks. */
enum { MOST_STACK_SWITCHES = 32 };

struct stack_switches {
    unsigned count;
    struct frame_id {
        uint64_t pc, sp;
    } seen[MOST_STACK_SWITCHES];
};

static bool is_loop(struct stack_switches *switches, uint64_t pc, uint64_t sp)
{
    for (unsigned i = 0; i < switches->count; i++)
        if (switches->seen[i].pc == pc && switches->seen[i].sp == sp)
            return true;
    if (switches->count == MOST_STACK_SWITCHES)
        return true;
    switches->seen[switches->count++] = (struct frame_id){pc, sp};
    return false;
}

static enum trace_end step(struct unwind_cursor *cursor, struct site *site, struct frame_state *state)
{
    if (site->rule->kind >= RULE_ANALYZED)
        return cursor_step_without_cfi(cursor, site);
    if (cursor->came_by_fp)
        cursor_correct_sp(cursor, site);
    cursor->came_by_fp = false;
    if (site->rule->kind == RULE_STUB)
        return cursor_step_plt_stub(cursor);
    if (site->rule->kind == RULE_DYNAMIC)
        return cursor_run_stepper(cursor, site);

    enum trace_end end = cursor_apply(cursor, &site->rule->registers);
    if (end != TRACE_NEEDS_REGISTER || !cursor_recover_fp(cursor, site))
        return end;
    if (state)
        state->registers = cursor->registers;
    return cursor_apply(cursor, &site->rule->registers);
}

/* Hand-written leaf functions may push registers without CFI for it, as 32-bit glibc's memcpy does. */
static enum trace_end step_from_instruction(struct unwind_cursor *cursor, struct site *site,
                                            struct frame_state *state)
{
    struct unwind_cursor by_code = *cursor;
    enum trace_end end = step(cursor, site, state);
    const struct unwind_rule *rule = site->rule;
    bool is_doubtful = end == TRACE_COMPLETE && rule->kind == RULE_SIMPLE && !rule->is_signal_frame &&
                       !rule->returns_anywhere &&
                       !cursor_caller_site(cursor, cursor_pc(cursor), true, rule->latest_caller);
    if (is_doubtful && cursor_step_by_analysis(&by_code, site) == TRACE_COMPLETE)
        *cursor = by_code;
    return end;
}

static enum trace_end walk_user_stack(struct unwind_cursor *cursor, struct walk *walk)
{
    const uint64_t *sp = &cursor->registers.values[cursor->arch->sp];
    struct stack_switches switches;
    switches.count = 0;
    struct site *site = code_map_site(cursor->map, cursor_pc(cursor));

    for (bool is_trampoline = false; walk->frames.count < UNWIND_DEPTH_LIMIT;) {
        struct runtime *runtime =
            site->module->kind == MODULE_ANONYMOUS ? cursor_generating_runtime(cursor) : NULL;
        if (runtime) {
            enum trace_end end = cursor_walk_generated(cursor, runtime, walk);
            if (end != TRACE_COMPLETE)
                return end;
            if (!(site = cursor_caller_site(cursor, cursor_pc(cursor), true, NULL)))
                return TRACE_CORRUPT;
        }
        struct unwind_rule *rule = rule_of(site);
        walk_add_frame(walk, cursor_pc(cursor), site, &cursor->registers);
        walk->outermost_sp = *sp;
        if (rule->kind == RULE_OUTERMOST || (is_trampoline && !rule->is_signal_frame))
            return TRACE_COMPLETE;

        struct frame_state *state = walk->keeps_states ? &walk->states.latest : NULL;
        enum trace_end end = rule->kind == RULE_GO_SWITCH ? cursor_step_go_switch(cursor, site, walk)
                             : cursor->is_interrupted     ? step_from_instruction(cursor, site, state)
                                                          : step(cursor, site, state);
        if ((end == TRACE_NO_UNWIND_INFO || end == TRACE_NEEDS_REGISTER) &&
            cursor_skip_to_generated(cursor, walk)) {
            site = code_map_site(cursor->map, cursor_pc(cursor));
            continue;
        }
        if (end != TRACE_COMPLETE)
            return end;
        if (state)
            *state = (struct frame_state){state->registers, .cfa_known = true, .cfa = *sp};
        uint64_t pc = cursor_pc(cursor);
        if (*sp <= walk->outermost_sp && is_loop(&switches, pc, *sp))
            return TRACE_CORRUPT;

        cursor->is_interrupted = rule->is_signal_frame;
        site = cursor->is_interrupted
                   ? code_map_site(cursor->map, pc)
                   : cursor_caller_site(cursor, pc, !rule->returns_anywhere && !cursor->came_by_fp,
                                        rule->latest_caller);
        if (!site)
            return TRACE_CORRUPT;
        rule->latest_caller = site;
        is_trampoline = !cursor->is_interrupted && site->rule->is_trampoline;
        if (is_trampoline)
            site = code_map_site(cursor->map, pc);
    }
    return TRACE_TOO_DEEP;
}

static void unwind_once(struct code_map *map, const struct snapshot *snapshot, struct go_crossing *crossing,
                        struct walk *walk)
{
    walk->frames.count = 0;
    frame_states_clear(&walk->states);
    walk->missing_address = walk->outermost_sp = 0;

    const struct arch *arch = snapshot->arch;
    uint64_t pc;
    if (!arch || !registers_get(&snapshot->registers, arch->pc, &pc) ||
        (!pc && !snapshot->registers.values[arch->sp])) {
        walk->end = TRACE_NO_USER_STACK;
    } else if (!(snapshot->registers.known & REGISTER_BIT(arch->sp))) {
        walk_add_frame(walk, pc, code_map_site(map, pc), &snapshot->registers);
        walk->end = TRACE_NOT_RECORDED;
    } else {
        struct unwind_cursor cursor = {
            arch, snapshot, map, snapshot->registers, .is_interrupted = true, .crossing = crossing};
        walk->end = walk_user_stack(&cursor, walk);
        walk->missing_address = cursor.missing_address;
    }
}

void unwind(struct code_map *map, const struct snapshot *snapshot, struct walk *walk)
{
    struct go_crossing crossing;
    crossing.first_frame = 0;
    unwind_once(map, snapshot, &crossing, walk);
    if (crossing.first_frame && !go_crossing_holds(&crossing, walk))
        unwind_once(map, snapshot, NULL, walk);
}

void walk_free(struct walk *walk)
{
    VECTOR_FREE(&walk->frames);
    frame_states_free(&walk->states);
}
