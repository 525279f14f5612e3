/* Finds the frame of a generated function that keeps no frame pointer, by following its instructions. */
#include "listed_code.h"

#include "hstack/base/cleanup.h"
#include "hstack/symbolize/generated_code.h"

enum { LARGEST_FUNCTION = 1 << 16, PROLOGUE_SIZE = 64, MOST_FAILURES = 3 };

/* Generated code may have its frame built elsewhere, as by V8's shared prologue, so the paths from its start
 * count only if those to a return agree. */
static bool analyze(const struct unwind_cursor *cursor, const struct site *site,
                    struct generated_function *function, struct frame_layout *layout)
{
    const struct arch *arch = cursor->arch;
    size_t size = function->end - function->start, offset = site->address - function->start;
    if (size > LARGEST_FUNCTION || !arch->analyze_frame)
        return false;
    AUTO_FREE uint8_t *code = generated_code_bytes(site->module, code_map_space(cursor->map), function);
    /* Most functions set a frame pointer, and their first instructions show that at little cost. */
    if (code && offset > PROLOGUE_SIZE && cursor->registers.known & REGISTER_BIT(arch->fp) &&
        arch->analyze_frame(code, MIN(size, 2 * PROLOGUE_SIZE), PROLOGUE_SIZE, layout) && layout->fp_known) {
        function->follows_fp = true;
        return false;
    }
    if (!code || !arch->analyze_frame(code, size, offset, layout))
        return false;
    struct frame_layout to_return;
    bool after_call = !cursor->is_interrupted;
    return layout->fp_known || !arch->analyze_to_return ||
           !arch->analyze_to_return(code, size, offset + after_call, after_call, &to_return, arch) ||
           (to_return.sp_known && to_return.sp_distance == layout->sp_distance);
}

enum trace_end cursor_step_listed_code(struct unwind_cursor *cursor, struct site *site)
{
    const struct arch *arch = cursor->arch;
    struct unwind_rule *rule = site->rule;
    struct generated_function *function = generated_code_function(site->module, site->address);
    bool has_fp = cursor->registers.known & REGISTER_BIT(arch->fp);
    /* With a link register, a step by the frame pointer does not give the caller's sp. */
    bool has_sp = !cursor->came_by_fp || arch->return_address == arch->pc;
    if (!function || !has_sp || (function->follows_fp && has_fp))
        return TRACE_NO_UNWIND_INFO;

    struct frame_layout layout = {0};
    bool is_first = rule->kind == RULE_NONE && !rule->has_searched_return &&
                    (function->failures < MOST_FAILURES || !has_fp);
    if (is_first) {
        rule->has_searched_return = true;
        if (analyze(cursor, site, function, &layout) &&
            register_rules_from_layout(arch, &layout, &rule->registers))
            rule->kind = RULE_ANALYZED;
    }
    enum trace_end end =
        rule->kind == RULE_ANALYZED ? cursor_try_rules(cursor, &rule->registers) : TRACE_NO_UNWIND_INFO;
    /* Analysis costs too much to repeat for each address of a function that does not need it. One failure
     * proves nothing: the sample may be of the code that this function has just replaced. */
    function->follows_fp |= layout.fp_known;
    function->failures = end == TRACE_COMPLETE ? 0 : function->failures + is_first;
    return end;
}
