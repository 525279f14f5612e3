/* Unwinds by machine code or by the frame pointer. A step is taken only if the return address is valid. */
#include "no_cfi.h"

#include "hstack/symbolize/debug_info.h"
#include "listed_code.h"

enum { MOST_STUB_PUSHES = 2, LARGEST_UNNAMED_FUNCTION = 1 << 14, MOST_SEARCHES = 8 };

static bool is_generated(const struct module *module)
{
    return module->kind == MODULE_ANONYMOUS || module->is_injected;
}

static struct frame_layout layout_at_entry(const struct arch *arch)
{
    int64_t pushed = arch->return_address == arch->pc ? arch->word_size : 0;
    return (struct frame_layout){.sp_known = true, .sp_distance = pushed, .return_distance = pushed};
}

/* The frame pointer points at the caller's, and the return address lies just above. */
static struct frame_layout layout_with_fp(const struct arch *arch)
{
    int64_t word = arch->word_size;
    return (struct frame_layout){
        .fp_known = true, .fp_distance = 2 * word, .saved_fp_distance = 2 * word, .return_distance = word};
}

/* Lazy binding pushes a small number and a pointer to data: neither looks like a return address. */
enum trace_end cursor_step_plt_stub(struct unwind_cursor *cursor)
{
    struct frame_layout layout = layout_at_entry(cursor->arch);
    for (int pushes = 0; pushes <= MOST_STUB_PUSHES; pushes++, layout.sp_distance += cursor->arch->word_size)
        if (cursor_try_layout(cursor, &layout, cursor->arch->callee_saved) == TRACE_COMPLETE)
            return TRACE_COMPLETE;
    return TRACE_NO_UNWIND_INFO;
}

/* The JVM's interpreter pushes a return address and jumps, so no call precedes that address. Such a frame is
 * accepted if it returns to generated code, and the next frame pointer is higher on the same stack. */
static bool follow_interpreter(struct unwind_cursor *cursor)
{
    const struct arch *arch = cursor->arch;
    const struct maps *maps = &code_map_space(cursor->map)->maps;
    struct frame_layout layout = layout_with_fp(arch);
    struct unwind_cursor caller = *cursor;
    struct register_rules rules;
    uint64_t fp, sp = cursor->registers.values[arch->sp];
    if (!register_rules_from_layout(arch, &layout, &rules) ||
        cursor_apply(&caller, &rules) != TRACE_COMPLETE || !registers_get(&caller.registers, arch->fp, &fp) ||
        caller.registers.values[arch->sp] <= sp || fp < caller.registers.values[arch->sp] ||
        maps_find(maps, fp) != maps_find(maps, sp))
        return false;
    const struct code_region *region = code_map_region(cursor->map, cursor_pc(&caller) - 1);
    if (!region || !is_generated(region->module))
        return false;
    *cursor = caller;
    return true;
}

static enum trace_end follow_fp(struct unwind_cursor *cursor)
{
    struct frame_layout layout = layout_with_fp(cursor->arch);
    uint8_t code[8];
    struct frame_layout from_instruction;
    /* In its first and last instructions, a function's frame pointer is still, or again, its caller's. */
    if (cursor->is_interrupted && cursor->arch->frame_at_instruction &&
        address_space_read(code_map_space(cursor->map), cursor_pc(cursor), code, sizeof code) &&
        cursor->arch->frame_at_instruction(code, sizeof code, &from_instruction))
        layout = from_instruction;
    enum trace_end end = cursor_try_layout(cursor, &layout, 0);
    if (end == TRACE_NO_UNWIND_INFO && layout.fp_known && follow_interpreter(cursor))
        end = TRACE_COMPLETE;
    cursor->came_by_fp = end == TRACE_COMPLETE;

    /* A register that points outside this stack is not a frame pointer, so a larger copy would not help. */
    const struct maps *maps = &code_map_space(cursor->map)->maps;
    if (end == TRACE_COPY_ENDED && maps_find(maps, cursor->missing_address) !=
                                       maps_find(maps, cursor->registers.values[cursor->arch->sp]))
        return TRACE_NO_UNWIND_INFO;
    return end;
}

/* A function without a symbol starts at the target of its caller's call. `candidate` is a guess at the
 * layout. It is accepted only if analysis of the code from that start gives the same CFA. */
static bool derive_from_caller(struct unwind_cursor *cursor, struct site *site, struct frame_layout candidate)
{
    struct unwind_cursor guessed = *cursor, analyzed = *cursor;
    uint64_t start;
    struct frame_layout layout;
    struct register_rules rules;
    unsigned sp = cursor->arch->sp;
    if (cursor_try_layout(&guessed, &candidate, 0) != TRACE_COMPLETE ||
        !cursor_call_target(&guessed, site, &start) || start > site->address ||
        !image_analyze_frame(site->module->image, start, LARGEST_UNNAMED_FUNCTION, site->address, &layout) ||
        !register_rules_from_layout(cursor->arch, &layout, &rules) ||
        cursor_try_rules(&analyzed, &rules) != TRACE_COMPLETE ||
        analyzed.registers.values[sp] != guessed.registers.values[sp])
        return false;
    site->rule->kind = RULE_ANALYZED;
    site->rule->registers = rules;
    return true;
}

static void search_start(struct unwind_cursor *cursor, struct site *site)
{
    const struct image *image = site->module->image;
    if (!image || image->arch != cursor->arch || site->rule->has_symbol ||
        site->rule->failed_searches >= MOST_SEARCHES || !image_is_intact(image))
        return;
    if (!(cursor->is_interrupted && derive_from_caller(cursor, site, layout_at_entry(cursor->arch))) &&
        !derive_from_caller(cursor, site, layout_with_fp(cursor->arch)))
        site->rule->failed_searches++;
}

static bool derive_from_return(const struct unwind_cursor *cursor, struct site *site)
{
    const struct arch *arch = cursor->arch;
    struct image *image = site->module->image;
    struct unwind_rule *rule = site->rule;
    if (rule->has_searched_return || !arch->analyze_to_return || !image || image->arch != arch ||
        !image_is_intact(image) || image_is_go_code(image, site->address))
        return false;
    rule->has_searched_return = true;
    VECTOR_FOR_EACH (segment, &image->segments) {
        size_t size, offset = site->address + !cursor->is_interrupted - segment->p_vaddr;
        const uint8_t *code = segment->p_type == PT_LOAD && offset < segment->p_filesz
                                  ? image_bytes(image, segment->p_vaddr, &size)
                                  : NULL;
        struct frame_layout layout;
        if (code && arch->analyze_to_return(code, size, offset, !cursor->is_interrupted, &layout, arch) &&
            register_rules_from_layout(arch, &layout, &rule->registers))
            rule->kind = RULE_ANALYZED;
    }
    return rule->kind == RULE_ANALYZED;
}

/* musl's thread start routine never returns, so no path to a return gives its frame. That frame is too small
 * to contain another, so if the nearest return address is in __clone, that is the caller. */
static enum trace_end step_to_thread_start(struct unwind_cursor *cursor)
{
    enum { LARGEST_FRAME_IN_WORDS = 4 };
    struct frame_layout layout = layout_at_entry(cursor->arch);
    struct unwind_cursor caller = *cursor;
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

/* A JIT's helper routines are in its ELF file, but keep frame pointers as its generated code does. */
static bool fp_leads_to_generated_code(const struct unwind_cursor *cursor)
{
    enum { MOST_HELPERS = 8 };
    struct unwind_cursor caller = *cursor;
    for (int i = 0; i < MOST_HELPERS && follow_fp(&caller) == TRACE_COMPLETE; i++) {
        caller.is_interrupted = false;
        struct site *site = code_map_site(caller.map, cursor_pc(&caller) - 1);
        if (is_generated(site->module) || rule_of(site)->kind < RULE_ANALYZED)
            return is_generated(site->module);
    }
    return false;
}

enum trace_end cursor_step_without_cfi(struct unwind_cursor *cursor, struct site *site)
{
    bool is_anonymous = site->module->kind == MODULE_ANONYMOUS;
    if (is_anonymous && !code_map_region(cursor->map, cursor_pc(cursor) - !cursor->is_interrupted)) {
        struct frame_layout after_wild_call = layout_at_entry(cursor->arch);
        return cursor_try_layout(cursor, &after_wild_call, cursor->arch->callee_saved);
    }
    if (site->rule->kind == RULE_NONE && !cursor->came_by_fp)
        search_start(cursor, site);
    enum trace_end end = is_anonymous ? cursor_step_listed_code(cursor, site)
                         : site->rule->kind == RULE_ANALYZED
                             ? cursor_try_rules(cursor, &site->rule->registers)
                             : TRACE_NO_UNWIND_INFO;
    if (end != TRACE_NO_UNWIND_INFO)
        return end;

    /* In code that keeps no frame pointer, the register may still point at an outer frame, and following it
     * would skip the caller. */
    if (is_generated(site->module) || cursor->came_by_fp || fp_leads_to_generated_code(cursor))
        return follow_fp(cursor);
    if (site->rule->kind == RULE_NONE && derive_from_return(cursor, site))
        end = cursor_try_rules(cursor, &site->rule->registers);
    return end == TRACE_NO_UNWIND_INFO ? step_to_thread_start(cursor) : end;
}
