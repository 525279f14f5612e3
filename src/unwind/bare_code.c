/* Steps that rest on machine code instead of unwind tables. Each is taken only if it leads to a call. */
#include "cursor.h"
#include "hstack/dwarf/unwind_table.h"
#include "hstack/symbolize/debug_info.h"

enum { MOST_STUB_PUSHES = 2, LARGEST_UNNAMED_FUNCTION = 1 << 14, MOST_SEARCHES = 8 };

enum trace_end cursor_try_places(struct cursor *cursor, const struct places *places)
{
    struct cursor caller = *cursor;
    enum trace_end end = cursor_apply(&caller, places);
    cursor->missing_address = caller.missing_address;
    if (end != TRACE_COMPLETE)
        return end;
    unsigned sp = cursor->arch->sp;
    if (caller.registers.values[sp] < cursor->registers.values[sp] ||
        !cursor_caller_site(cursor, cursor_pc(&caller), true, NULL))
        return TRACE_NO_UNWIND_INFO;
    *cursor = caller;
    return TRACE_COMPLETE;
}

enum trace_end cursor_try_layout(struct cursor *cursor, const struct frame_layout *layout, uint64_t kept)
{
    struct places places;
    if (!places_from_layout(cursor->arch, layout, &places))
        return TRACE_NO_UNWIND_INFO;
    places.kept |= kept;
    return cursor_try_places(cursor, &places);
}

static struct frame_layout layout_at_entry(const struct arch *arch)
{
    int64_t pushed = arch->return_address == arch->pc ? arch->word_size : 0;
    return (struct frame_layout){.sp_known = true, .sp_distance = pushed, .return_distance = pushed};
}

/* The frame pointer points at the caller's, and the return address lies just above. */
static struct frame_layout layout_of_chain(const struct arch *arch)
{
    int64_t word = arch->word_size;
    return (struct frame_layout){
        .fp_known = true, .fp_distance = 2 * word, .saved_fp_distance = 2 * word, .return_distance = word};
}

/* Lazy binding pushes a small number and a pointer to data: neither can pass for a return address. */
enum trace_end cursor_step_stub(struct cursor *cursor)
{
    struct frame_layout layout = layout_at_entry(cursor->arch);
    for (int pushes = 0; pushes <= MOST_STUB_PUSHES; pushes++, layout.sp_distance += cursor->arch->word_size)
        if (cursor_try_layout(cursor, &layout, cursor->arch->callee_saved) == TRACE_COMPLETE)
            return TRACE_COMPLETE;
    return TRACE_NO_UNWIND_INFO;
}

/* An interpreter, as the JVM's, pushes a return address and jumps. What speaks for such a frame is that it
 * returns to generated code, and that the chain goes on up the same stack. */
static bool follow_interpreter(struct cursor *cursor)
{
    const struct arch *arch = cursor->arch;
    const struct maps *maps = &code_map_space(cursor->map)->maps;
    struct frame_layout layout = layout_of_chain(arch);
    struct cursor caller = *cursor;
    struct places places;
    uint64_t fp, sp = cursor->registers.values[arch->sp];
    if (!places_from_layout(arch, &layout, &places) || cursor_apply(&caller, &places) != TRACE_COMPLETE ||
        !registers_get(&caller.registers, arch->fp, &fp) || caller.registers.values[arch->sp] <= sp ||
        fp < caller.registers.values[arch->sp] || maps_find(maps, fp) != maps_find(maps, sp))
        return false;
    const struct code_region *region = code_map_region(cursor->map, cursor_pc(&caller) - 1);
    if (!region || region->module->kind != MODULE_ANONYMOUS)
        return false;
    *cursor = caller;
    return true;
}

static enum trace_end follow_chain(struct cursor *cursor)
{
    struct frame_layout layout = layout_of_chain(cursor->arch);
    uint8_t code[8];
    struct frame_layout evident;
    /* In its first and last instructions, a function's frame pointer is still, or again, its caller's. */
    if (cursor->is_interrupted && cursor->arch->evident_frame &&
        address_space_read(code_map_space(cursor->map), cursor_pc(cursor), code, sizeof code) &&
        cursor->arch->evident_frame(code, sizeof code, &evident))
        layout = evident;
    enum trace_end end = cursor_try_layout(cursor, &layout, 0);
    if (end == TRACE_NO_UNWIND_INFO && layout.fp_known && follow_interpreter(cursor))
        end = TRACE_COMPLETE;
    cursor->came_by_chain = end == TRACE_COMPLETE;

    /* A register that holds something else points anywhere; a frame pointer, into this stack. */
    const struct maps *maps = &code_map_space(cursor->map)->maps;
    if (end == TRACE_COPY_ENDED && maps_find(maps, cursor->missing_address) !=
                                       maps_find(maps, cursor->registers.values[cursor->arch->sp]))
        return TRACE_NO_UNWIND_INFO;
    return end;
}

bool cursor_call_target(const struct cursor *caller, const struct site *site, uint64_t *target)
{
    enum { CALL_SIZE = 8 };
    const struct site *call = code_map_site(caller->map, cursor_pc(caller) - 1);
    size_t size;
    const uint8_t *code = call->module == site->module
                              ? image_bytes(site->module->image, call->address + 1 - CALL_SIZE, &size)
                              : NULL;
    int64_t jump;
    if (!code || size < CALL_SIZE || !caller->arch->ends_with_call(code + CALL_SIZE, CALL_SIZE, &jump) ||
        jump == CALL_INDIRECT)
        return false;
    *target = call->address + 1 + (uint64_t)jump;
    return true;
}

/* A function without a symbol starts where its caller's call leads. The candidate is that caller only if the
 * code from there, traced to this address, puts the return address where the candidate was found. */
static bool learn_from_caller(struct cursor *cursor, struct site *site, struct frame_layout candidate)
{
    struct cursor supposed = *cursor, traced = *cursor;
    uint64_t start;
    struct frame_layout layout;
    struct places places;
    unsigned sp = cursor->arch->sp;
    if (cursor_try_layout(&supposed, &candidate, 0) != TRACE_COMPLETE ||
        !cursor_call_target(&supposed, site, &start) || start > site->address ||
        !image_trace_frame(site->module->image, start, LARGEST_UNNAMED_FUNCTION, site->address, &layout) ||
        !places_from_layout(cursor->arch, &layout, &places) ||
        cursor_try_places(&traced, &places) != TRACE_COMPLETE ||
        traced.registers.values[sp] != supposed.registers.values[sp])
        return false;
    site->rule->kind = RULE_TRACED;
    site->rule->places = places;
    return true;
}

static void search_start(struct cursor *cursor, struct site *site)
{
    const struct image *image = site->module->image;
    if (!image || image->arch != cursor->arch || site->rule->has_symbol ||
        site->rule->failed_searches >= MOST_SEARCHES || !image_is_intact(image))
        return;
    if (!(cursor->is_interrupted && learn_from_caller(cursor, site, layout_at_entry(cursor->arch))) &&
        !learn_from_caller(cursor, site, layout_of_chain(cursor->arch)))
        site->rule->failed_searches++;
}

static bool learn_from_return(const struct cursor *cursor, struct site *site)
{
    const struct arch *arch = cursor->arch;
    struct image *image = site->module->image;
    struct unwind_rule *rule = site->rule;
    if (rule->has_sought_return || !arch->trace_to_return || !image || image->arch != arch ||
        !image_is_intact(image) || image_is_go_code(image, site->address))
        return false;
    rule->has_sought_return = true;
    VECTOR_FOR_EACH (segment, &image->segments) {
        size_t size, offset = site->address + !cursor->is_interrupted - segment->p_vaddr;
        const uint8_t *code = segment->p_type == PT_LOAD && offset < segment->p_filesz
                                  ? image_bytes(image, segment->p_vaddr, &size)
                                  : NULL;
        struct frame_layout layout;
        if (code && arch->trace_to_return(code, size, offset, !cursor->is_interrupted, &layout, arch) &&
            places_from_layout(arch, &layout, &rule->places))
            rule->kind = RULE_TRACED;
    }
    return rule->kind == RULE_TRACED;
}

/* musl's start routine never returns. Its frame is too small to hide another, so if the nearest return
 * address is the one at which a thread begins, that is the caller. */
static enum trace_end step_to_thread_start(struct cursor *cursor)
{
    enum { LARGEST_FRAME_IN_WORDS = 4 };
    struct frame_layout layout = layout_at_entry(cursor->arch);
    struct cursor caller = *cursor;
    layout.caller_fp_lost = true;
    for (int words = 1; cursor->arch->thread_call && words <= LARGEST_FRAME_IN_WORDS;
         words++, layout.sp_distance += cursor->arch->word_size) {
        if (cursor_try_layout(&caller, &layout, 0) != TRACE_COMPLETE)
            continue;
        if (rule_of(code_map_site(caller.map, cursor_pc(&caller) - 1))->kind != RULE_OUTERMOST)
            break;
        *cursor = caller;
        return TRACE_COMPLETE;
    }
    return TRACE_NO_UNWIND_INFO;
}

/* A JIT's helpers are in its file, and share the frames of the code that it generates. */
static bool chain_leads_to_generated_code(const struct cursor *cursor)
{
    enum { MOST_HELPERS = 8 };
    struct cursor caller = *cursor;
    for (int i = 0; i < MOST_HELPERS && follow_chain(&caller) == TRACE_COMPLETE; i++) {
        caller.is_interrupted = false;
        struct site *site = code_map_site(caller.map, cursor_pc(&caller) - 1);
        if (site->module->kind == MODULE_ANONYMOUS || rule_of(site)->kind < RULE_TRACED)
            return site->module->kind == MODULE_ANONYMOUS;
    }
    return false;
}

enum trace_end cursor_step_bare(struct cursor *cursor, struct site *site)
{
    bool is_generated = site->module->kind == MODULE_ANONYMOUS;
    if (is_generated && !code_map_region(cursor->map, cursor_pc(cursor) - !cursor->is_interrupted)) {
        struct frame_layout after_wild_call = layout_at_entry(cursor->arch);
        return cursor_try_layout(cursor, &after_wild_call, cursor->arch->callee_saved);
    }
    if (site->rule->kind == RULE_NONE && !cursor->came_by_chain)
        search_start(cursor, site);
    enum trace_end end = site->rule->kind == RULE_TRACED ? cursor_try_places(cursor, &site->rule->places)
                                                         : TRACE_NO_UNWIND_INFO;
    if (end != TRACE_NO_UNWIND_INFO)
        return end;

    /* In code that keeps no frame pointer, the register may still lead to some outer frame, past the true
     * caller. */
    if (is_generated || cursor->came_by_chain || chain_leads_to_generated_code(cursor))
        return follow_chain(cursor);
    if (site->rule->kind == RULE_NONE && learn_from_return(cursor, site))
        end = cursor_try_places(cursor, &site->rule->places);
    return end == TRACE_NO_UNWIND_INFO ? step_to_thread_start(cursor) : end;
}
