/* Steps that rest on machine code instead of unwind tables. Each is taken only if it leads to a call. */
#include "cursor.h"
#include "hstack/image/debug_info.h"
#include "hstack/image/unwind_table.h"

enum { MOST_STUB_PUSHES = 2, LARGEST_UNNAMED_FUNCTION = 1 << 14, MOST_SEARCHES = 8 };

/* Moves the cursor only on success. */
static enum trace_end try_places(struct cursor *cursor, const struct places *places)
{
    struct cursor caller = *cursor;
    enum trace_end end = cursor_apply(&caller, places);
    cursor->missing_address = caller.missing_address;
    if (end != TRACE_COMPLETE)
        return end;
    unsigned sp = cursor->arch->sp;
    if (caller.registers.values[sp] < cursor->registers.values[sp] ||
        !cursor_caller_site(cursor, cursor_pc(&caller), true))
        return TRACE_NO_UNWIND_INFO;
    *cursor = caller;
    return TRACE_COMPLETE;
}

static enum trace_end try_layout(struct cursor *cursor, const struct frame_layout *layout, uint64_t kept)
{
    struct places places;
    if (!places_from_layout(cursor->arch, layout, &places))
        return TRACE_NO_UNWIND_INFO;
    places.kept |= kept;
    return try_places(cursor, &places);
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
        if (try_layout(cursor, &layout, cursor->arch->callee_saved) == TRACE_COMPLETE)
            return TRACE_COMPLETE;
    return TRACE_NO_UNWIND_INFO;
}

static enum trace_end follow_chain(struct cursor *cursor)
{
    struct frame_layout layout = layout_of_chain(cursor->arch);
    uint8_t code[8];
    struct frame_layout evident;
    /* In its first and last instructions, a function's frame pointer is still, or again, its caller's. */
    if (cursor->is_interrupted && cursor->arch->evident_frame &&
        space_read(code_map_space(cursor->map), cursor_pc(cursor), code, sizeof code) &&
        cursor->arch->evident_frame(code, sizeof code, &evident))
        layout = evident;
    enum trace_end end = try_layout(cursor, &layout, 0);
    cursor->came_by_chain = end == TRACE_COMPLETE;

    /* A register that holds something else points anywhere; a frame pointer, into this stack. */
    const struct maps *maps = &code_map_space(cursor->map)->maps;
    if (end == TRACE_COPY_ENDED && maps_find(maps, cursor->missing_address) !=
                                       maps_find(maps, cursor->registers.values[cursor->arch->sp]))
        return TRACE_NO_UNWIND_INFO;
    return end;
}

/* Where the direct call that `caller` made leads, as the site's file numbers it. */
static bool call_target(const struct cursor *caller, const struct site *site, uint64_t *target)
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
    return *target <= site->address;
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
    if (try_layout(&supposed, &candidate, 0) != TRACE_COMPLETE || !call_target(&supposed, site, &start) ||
        !image_trace_frame(site->module->image, start, LARGEST_UNNAMED_FUNCTION, site->address, &layout) ||
        !places_from_layout(cursor->arch, &layout, &places) ||
        try_places(&traced, &places) != TRACE_COMPLETE ||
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
        return try_layout(cursor, &after_wild_call, cursor->arch->callee_saved);
    }
    if (site->rule->kind == RULE_NONE && !cursor->came_by_chain)
        search_start(cursor, site);
    enum trace_end end =
        site->rule->kind == RULE_TRACED ? try_places(cursor, &site->rule->places) : TRACE_NO_UNWIND_INFO;
    if (end != TRACE_NO_UNWIND_INFO)
        return end;

    /* In code that keeps no frame pointer, the register may still lead to some outer frame, past the true
     * caller. */
    if (is_generated || cursor->came_by_chain || chain_leads_to_generated_code(cursor))
        return follow_chain(cursor);
    return TRACE_NO_UNWIND_INFO;
}

static bool trace_site(const struct site *site, struct frame_layout *layout)
{
    struct image *image = site->module->image;
    uint64_t start, end;
    struct symbol function;
    if (!image_is_intact(image))
        return false;
    if (unwind_table_function(image, site->address, &start, &end))
        return image_trace_frame(image, start, end - start, site->address, layout);
    return image_find_function(image, site->address, &function) &&
           image_trace_frame(image, function.address, function.size, site->address, layout);
}

enum trace_end cursor_step_traced(struct cursor *cursor, const struct site *site)
{
    struct frame_layout layout;
    return trace_site(site, &layout) ? try_layout(cursor, &layout, 0) : TRACE_NO_UNWIND_INFO;
}

static void trace_fp(struct site *site)
{
    struct frame_layout layout;
    bool is_fixed = trace_site(site, &layout) && layout.sp_known && layout.fp_known;
    site->rule->fp_state = is_fixed ? FP_AT_DISTANCE : FP_UNKNOWABLE;
    if (is_fixed)
        site->rule->fp_distance = (int32_t)(layout.sp_distance - layout.fp_distance);
}

void cursor_correct_sp(struct cursor *cursor, struct site *site)
{
    const struct arch *arch = cursor->arch;
    uint64_t fp;
    if (arch->return_address == arch->pc)
        return;
    if (site->rule->fp_state == FP_NOT_TRACED)
        trace_fp(site);
    if (site->rule->fp_state == FP_AT_DISTANCE && registers_get(&cursor->registers, arch->fp, &fp))
        registers_set(&cursor->registers, arch->sp, fp - (uint64_t)site->rule->fp_distance);
    else
        cursor->registers.known &= ~REGISTER_BIT(arch->sp);
}

bool cursor_recover_fp(struct cursor *cursor, struct site *site)
{
    const struct arch *arch = cursor->arch;
    if (cursor->registers.known & REGISTER_BIT(arch->fp))
        return false;
    if (site->rule->fp_state == FP_NOT_TRACED)
        trace_fp(site);
    if (site->rule->fp_state != FP_AT_DISTANCE)
        return false;

    struct cursor trial = *cursor;
    uint64_t fp = cursor->registers.values[arch->sp] + (uint64_t)site->rule->fp_distance;
    registers_set(&trial.registers, arch->fp, fp);
    enum trace_end end = try_places(&trial, &site->rule->places);
    if (end != TRACE_COMPLETE && end != TRACE_COPY_ENDED)
        return false;
    registers_set(&cursor->registers, arch->fp, fp);
    return true;
}
