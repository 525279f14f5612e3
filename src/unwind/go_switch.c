/* Steps through systemstack, asmcgocall and cgocallback, as Go's src/runtime/asm_amd64.s writes them. It
 * needs no symbol or DWARF, and only the fields of a `g` that have not moved from Go 1.16 to 1.27. */
#include "go_switch.h"

#include "call_check.h"
#include "hstack/base/text.h"
#include "hstack/symbolize/debug_info.h"

enum { WORD = 8, G_STACK_LOW = 0, G_STACK_HIGH = 8, G_SCHED_G = 72 };

/* How much further sp may lie below a frame that has only been realigned, and how large a frame may be that
 * calls systemstack. */
enum { LARGEST_REALIGNMENT = 96, LARGEST_CALLER = 4096 };

static uint64_t sp_of(const struct unwind_cursor *cursor)
{
    return cursor->registers.values[cursor->arch->sp];
}

/* The frame whose caller has `cfa` as its sp. One that has a size has saved the frame pointer. */
static enum trace_end leave_frame(struct unwind_cursor *cursor, const struct unwind_rule *rule, uint64_t cfa)
{
    const struct arch *arch = cursor->arch;
    uint64_t pc, fp;
    if (!cursor_read_word(cursor, cfa - WORD, &pc))
        return TRACE_OTHER_STACK;
    bool has_fp = rule->go_frame_size ? cursor_read_word(cursor, cfa - UINT64_C(2) * WORD, &fp)
                                      : registers_get(&cursor->registers, arch->fp, &fp);
    cursor->registers.known = 0;
    registers_set(&cursor->registers, arch->pc, pc);
    registers_set(&cursor->registers, arch->sp, cfa);
    if (has_fp)
        registers_set(&cursor->registers, arch->fp, fp);
    return TRACE_COMPLETE;
}

/* From here on, what the snapshot lacks is read from the process. */
static bool cross(struct unwind_cursor *cursor, const struct walk *walk)
{
    struct go_crossing *crossing = cursor->crossing;
    if (crossing && !crossing->first_frame) {
        crossing->first_frame = walk->frames.count;
        crossing->stack.space = code_map_space(cursor->map);
        crossing->stack.page = 0;
        cursor->late = &crossing->stack;
    }
    return crossing;
}

/* Whether the function at `address`, which the switch was asked to call, leads to the frame inside it. */
static bool has_called(struct unwind_cursor *cursor, const struct walk *walk, uint64_t address)
{
    if (cursor->is_interrupted)
        return true;
    const struct code_region *region = code_map_region(cursor->map, address);
    return region && region->module->image &&
           call_may_reach(region->module->image, address - region->bias,
                          walk->frames.items[walk->frames.count - 2].site);
}

/* asmcgocall keeps the `g`, and sp's distance from the top of its stack, which a callback may move. If it was
 * on the thread's stack already, it keeps 0 and sp. */
static enum trace_end step_cgo_call(struct unwind_cursor *cursor, const struct unwind_rule *rule,
                                    const struct walk *walk)
{
    uint64_t slots = sp_of(cursor) + (rule->go_switch == GO_WIDE_CGO_CALL ? 5 * WORD : 0);
    uint64_t depth, g, low, high, own, function;
    if (cursor->is_interrupted || !cursor_read_word(cursor, slots, &depth) ||
        !cursor_read_word(cursor, slots + WORD, &g))
        return TRACE_OTHER_STACK;
    if (!g)
        return leave_frame(cursor, rule, depth + rule->go_frame_size + WORD);
    if (!cross(cursor, walk) || !cursor_read_word(cursor, g + G_STACK_LOW, &low) ||
        !cursor_read_word(cursor, g + G_STACK_HIGH, &high) ||
        !cursor_read_word(cursor, g + G_SCHED_G, &own) || own != g || depth >= high - low)
        return TRACE_OTHER_STACK;
    uint64_t cfa = high - depth + rule->go_frame_size + WORD;
    return cursor_read_word(cursor, cfa, &function) && has_called(cursor, walk, function)
               ? leave_frame(cursor, rule, cfa)
               : TRACE_OTHER_STACK;
}

/* systemstack's argument is a closure, whose first word is its code. */
static bool has_called_closure(struct unwind_cursor *cursor, const struct walk *walk, uint64_t cfa)
{
    uint64_t closure, function;
    return cursor_read_word(cursor, cfa, &closure) && cursor_read_word(cursor, closure, &function) &&
           has_called(cursor, walk, function);
}

/* Before Go 1.21 systemstack has no frame, and the frame pointer is its caller's. The return address is the
 * one whose function has a frame that reaches just that far. */
static uint64_t find_frameless_cfa(struct unwind_cursor *cursor, const struct site *site,
                                   const struct walk *walk, uint64_t fp)
{
    struct image *image = site->module->image;
    uint64_t bias = cursor_pc(cursor) - !cursor->is_interrupted - site->address;
    for (uint64_t size = WORD, pc, found; size <= LARGEST_CALLER; size += WORD) {
        uint64_t cfa = fp + WORD - size;
        if (cursor_read_word(cursor, cfa - WORD, &pc) && image_bytes(image, pc - bias, &(size_t){0}) &&
            image_go_frame(image, pc - 1 - bias, &found, &(bool){false}) && found == size &&
            has_called_closure(cursor, walk, cfa))
            return cfa;
    }
    return 0;
}

/* On the goroutine's stack, cgocallback has a frame that returns to the Go code which called C. */
static enum trace_end skip_c_frames(struct unwind_cursor *cursor, const struct site *site)
{
    struct unwind_cursor caller = *cursor;
    struct symbol function;
    uint64_t bias = cursor_pc(cursor) - 1 - site->address;
    if (cursor->is_interrupted ||
        leave_frame(&caller, site->rule, sp_of(cursor) + site->rule->go_frame_size + WORD) !=
            TRACE_COMPLETE ||
        !image_find_function(site->module->image, cursor_pc(&caller) - bias, &function) ||
        !text_starts_with(function.name, "runtime.systemstack_switch"))
        return TRACE_OTHER_STACK;
    /* A return address follows its call, and this one may be the function's first byte. */
    caller.registers.values[cursor->arch->pc] += cursor_pc(&caller) - bias == function.address;
    profile_note(code_map_profile(cursor->map),
                 "runtime.systemstack_switch stands for C frames that had returned, or were not recorded");
    *cursor = caller;
    return TRACE_COMPLETE;
}

/* Both of cgocallback's frames hold the function to call and its arguments' address. */
static bool is_same_callback(struct unwind_cursor *cursor, uint64_t cfa)
{
    for (uint64_t offset = 0, ours, theirs; offset <= WORD; offset += WORD)
        if (!cursor_read_word(cursor, sp_of(cursor) + offset, &ours) ||
            !cursor_read_word(cursor, cfa + offset, &theirs) || ours != theirs)
            return false;
    return true;
}

enum trace_end cursor_step_go_switch(struct unwind_cursor *cursor, struct site *site, const struct walk *walk)
{
    const struct unwind_rule *rule = site->rule;
    if (rule->go_switch == GO_CGO_CALL || rule->go_switch == GO_WIDE_CGO_CALL)
        return step_cgo_call(cursor, rule, walk);
    uint64_t fp;
    if (!registers_get(&cursor->registers, cursor->arch->fp, &fp))
        return TRACE_NEEDS_REGISTER;

    /* The frame pointer stays on the stack that the function was called on. */
    uint64_t cfa = fp + UINT64_C(2) * WORD;
    if (rule->go_frame_size && !cursor->is_interrupted &&
        fp - sp_of(cursor) < rule->go_frame_size + LARGEST_REALIGNMENT)
        return leave_frame(cursor, rule, cfa);
    if (!cross(cursor, walk))
        return rule->go_switch == GO_CALLBACK ? skip_c_frames(cursor, site) : TRACE_OTHER_STACK;
    bool fits = rule->go_switch == GO_CALLBACK       ? is_same_callback(cursor, cfa)
                : rule->go_switch != GO_SYSTEM_STACK ? true
                : rule->go_frame_size                ? has_called_closure(cursor, walk, cfa)
                                                     : (cfa = find_frameless_cfa(cursor, site, walk, fp));
    return fits ? leave_frame(cursor, rule, cfa) : TRACE_OTHER_STACK;
}

bool go_crossing_holds(const struct go_crossing *crossing, const struct walk *walk)
{
    const struct frame *frames = walk->frames.items;
    for (size_t i = crossing->first_frame; i < walk->frames.count; i++) {
        const struct unwind_rule *callee = frames[i - 1].site->rule, *caller = frames[i].site->rule;
        bool was_called = callee && caller && !callee->is_signal_frame && !caller->is_signal_frame;
        if (was_called && !call_fits(frames[i].site, frames[i - 1].site))
            return false;
    }
    return walk->end == TRACE_COMPLETE;
}
