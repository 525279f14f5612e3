/* Recovers sp from the frame pointer, or the reverse, by analysis of a function that has CFI. */
#include "frame_pointer.h"

#include "hstack/dwarf/unwind_table.h"
#include "hstack/symbolize/debug_info.h"

static bool analyze_site(const struct site *site, struct frame_layout *layout)
{
    struct image *image = site->module->image;
    uint64_t start, end;
    struct symbol function;
    if (!image_is_intact(image))
        return false;
    if (unwind_table_function(image, site->address, &start, &end))
        return image_analyze_frame(image, start, end - start, site->address, layout);
    return image_find_function(image, site->address, &function) &&
           image_analyze_frame(image, function.address, function.size, site->address, layout);
}

enum trace_end cursor_step_by_analysis(struct unwind_cursor *cursor, const struct site *site)
{
    struct frame_layout layout;
    return analyze_site(site, &layout) ? cursor_try_layout(cursor, &layout, 0) : TRACE_NO_UNWIND_INFO;
}

static struct code_part code_between(const struct image *image, uint64_t start, uint64_t end)
{
    size_t size;
    const uint8_t *code = image_bytes(image, start, &size);
    return (struct code_part){code, code ? MIN(size, end - start) : 0, start};
}

static bool analyze_cold_site(const struct site *site, struct frame_layout *layout)
{
    struct image *image = site->module->image;
    uint64_t start, end, hot_start, hot_end;
    return image->arch->analyze_cold_frame && image_is_intact(image) &&
           unwind_table_function(image, site->address, &start, &end) &&
           unwind_table_function_before(image, site->address, &hot_start, &hot_end) &&
           image->arch->analyze_cold_frame(code_between(image, hot_start, hot_end),
                                           code_between(image, start, end), site->address - start, layout,
                                           image->arch);
}

static void analyze_fp(struct site *site)
{
    struct unwind_rule *rule = site->rule;
    struct frame_layout layout;
    rule->fp_state = FP_UNKNOWN;
    if (!(analyze_site(site, &layout) && layout.fp_known) &&
        !(analyze_cold_site(site, &layout) && layout.fp_known))
        return;
    rule->fp_state = layout.sp_known ? FP_AT_DISTANCE : layout.sp_slack ? FP_IN_WINDOW : FP_UNKNOWN;
    rule->fp_distance = (int32_t)(layout.sp_distance - layout.fp_distance);
    rule->fp_slack = (int32_t)layout.sp_slack;
}

void cursor_correct_sp(struct unwind_cursor *cursor, struct site *site)
{
    const struct arch *arch = cursor->arch;
    uint64_t fp;
    if (arch->return_address == arch->pc)
        return;
    if (site->rule->fp_state == FP_NOT_ANALYZED)
        analyze_fp(site);
    if (site->rule->fp_state == FP_AT_DISTANCE && registers_get(&cursor->registers, arch->fp, &fp))
        registers_set(&cursor->registers, arch->sp, fp - (uint64_t)site->rule->fp_distance);
    else
        cursor->registers.known &= ~REGISTER_BIT(arch->sp);
}

/* After sp was realigned, the frame pointer has one of a few values. The wrong ones may point at stale data
 * or at an outer frame, so exactly one must give a return address whose call can enter this function. */
static bool find_fp_in_window(struct unwind_cursor *cursor, const struct site *site)
{
    const struct arch *arch = cursor->arch;
    const struct unwind_rule *rule = site->rule;
    uint64_t least = cursor->registers.values[arch->sp] + (uint64_t)rule->fp_distance, found = 0, start, end;
    unsigned returns = 0, direct = 0, indirect = 0;
    if (!unwind_table_function(site->module->image, site->address, &start, &end))
        return false;
    for (uint64_t fp = least, target; fp <= least + (uint64_t)rule->fp_slack; fp += arch->word_size) {
        struct unwind_cursor trial = *cursor;
        registers_set(&trial.registers, arch->fp, fp);
        enum trace_end step = cursor_try_rules(&trial, &rule->registers);
        if (step == TRACE_COPY_ENDED)
            return false;
        if (step != TRACE_COMPLETE)
            continue;
        bool is_direct = cursor_call_target(&trial, site, &target);
        direct += is_direct && target == start;
        indirect += !is_direct;
        if (returns++ == 0 || (is_direct && target == start))
            found = fp;
    }
    if (returns != 1 && (direct != 1 || indirect))
        return false;
    registers_set(&cursor->registers, arch->fp, found);
    return true;
}

bool cursor_recover_fp(struct unwind_cursor *cursor, struct site *site)
{
    const struct arch *arch = cursor->arch;
    if (cursor->registers.known & REGISTER_BIT(arch->fp))
        return false;
    if (site->rule->fp_state == FP_NOT_ANALYZED)
        analyze_fp(site);
    if (site->rule->fp_state == FP_IN_WINDOW)
        return find_fp_in_window(cursor, site);
    if (site->rule->fp_state != FP_AT_DISTANCE)
        return false;

    struct unwind_cursor trial = *cursor;
    uint64_t fp = cursor->registers.values[arch->sp] + (uint64_t)site->rule->fp_distance;
    registers_set(&trial.registers, arch->fp, fp);
    enum trace_end end = cursor_try_rules(&trial, &site->rule->registers);
    if (end != TRACE_COMPLETE && end != TRACE_COPY_ENDED)
        return false;
    registers_set(&cursor->registers, arch->fp, fp);
    return true;
}
