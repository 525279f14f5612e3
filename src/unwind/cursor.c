/* Moves a cursor to the caller, by register rules or by running a CFI stepper on the snapshot. */
#include "cursor.h"

#include "late_stack.h"
#include "preceding_call.h"

static inline bool read_word(const struct unwind_cursor *cursor, uint64_t address, uint64_t *word)
{
    const struct memory_range *stack = cursor->snapshot->ranges;
    uint64_t offset = address - stack->start;
    if (cursor->arch->word_size == sizeof *word && cursor->snapshot->range_count && offset < stack->size &&
        stack->size - offset >= sizeof *word) {
        memcpy(word, stack->bytes + offset, sizeof *word);
        return true;
    }
    *word = 0;
    return snapshot_read(cursor->snapshot, address, word, cursor->arch->word_size) ||
           (cursor->late && late_stack_read(cursor->late, address, word));
}

bool cursor_read_word(const struct unwind_cursor *cursor, uint64_t address, uint64_t *word)
{
    return read_word(cursor, address, word);
}

/* In an epilogue, the CFI still gives a stack slot for a register that has been popped. The slot is stale. */
static bool was_popped(const struct unwind_cursor *cursor, const struct register_rules *rules,
                       const struct register_rule *entry, uint64_t address, bool was_copied)
{
    enum { LARGEST_SAVE_AREA = 128 };
    const struct arch *arch = cursor->arch;
    const uint64_t *values = cursor->registers.values;
    if (address < values[arch->sp])
        return values[arch->sp] - address <= LARGEST_SAVE_AREA &&
               (!was_copied || values[arch->sp] - address > arch->red_zone);

    /* In gcc's realigned frames the slots are relative to the frame pointer, even after that is restored. */
    for (const struct register_rule *cfa = rules->list;
         entry->base == arch->fp && cfa < rules->list + rules->count; cfa++)
        if (cfa->target == arch->sp && !cfa->in_memory)
            return address >= values[cfa->base] + (uint64_t)cfa->offset;
    return false;
}

enum trace_end cursor_apply(struct unwind_cursor *cursor, const struct register_rules *rules)
{
    struct registers *registers = &cursor->registers;
    uint64_t needed = REGISTER_BIT(cursor->arch->pc) | REGISTER_BIT(cursor->arch->sp);
    uint64_t values[REGISTER_COUNT], known = registers->known & rules->kept;
    uint64_t word_mask = cursor->arch->word_size == 4 ? UINT32_MAX : UINT64_MAX;

    for (unsigned i = 0; i < rules->count; i++) {
        const struct register_rule *entry = &rules->list[i];
        uint64_t bit = REGISTER_BIT(entry->target);
        uint64_t address = values[i] = (registers->values[entry->base] + (uint64_t)entry->offset) & word_mask;
        if (!(registers->known & REGISTER_BIT(entry->base))) {
            if (bit & needed)
                return TRACE_NEEDS_REGISTER;
            continue;
        }
        bool found = !entry->in_memory || read_word(cursor, address, &values[i]);
        if (cursor->is_interrupted && entry->in_memory && !(bit & needed) &&
            was_popped(cursor, rules, entry, address, found))
            found = registers_get(registers, entry->target, &values[i]);
        if (found) {
            known |= bit;
        } else if (bit & needed) {
            cursor->missing_address = address;
            return TRACE_COPY_ENDED;
        }
    }
    if ((known & needed) != needed)
        return TRACE_NO_UNWIND_INFO;
    for (unsigned i = 0; i < rules->count; i++)
        registers->values[rules->list[i].target] = values[i];
    registers->known = known;
    return TRACE_COMPLETE;
}

struct snapshot_step {
    struct cfi_step step;
    struct unwind_cursor *cursor;
    bool missed;
};

static bool read_for_stepper(struct cfi_step *step, uint64_t address, uint64_t *word)
{
    struct snapshot_step *attempt = CONTAINER_OF(step, struct snapshot_step, step);
    if (attempt->cursor->arch->word_size == 4)
        address &= UINT32_MAX;
    if (read_word(attempt->cursor, address, word))
        return true;
    if (!attempt->missed)
        attempt->cursor->missing_address = address;
    attempt->missed = true;
    return false;
}

enum trace_end cursor_run_stepper(struct unwind_cursor *cursor, const struct site *site)
{
    const struct arch *arch = cursor->arch;
    struct snapshot_step attempt = {{.callee = &cursor->registers, .read_word = read_for_stepper}, cursor};
    if (!image_is_intact(site->module->image))
        return TRACE_CODE_CHANGED;
    uint64_t needed = REGISTER_BIT(arch->pc) | REGISTER_BIT(arch->sp);
    bool stepped = site->rule->stepper(site->module->image, site->address, &attempt.step);
    if (stepped && attempt.step.is_outermost)
        return TRACE_CORRUPT; /* the return address is 0 */
    if (!stepped || (attempt.step.caller.known & needed) != needed)
        return attempt.missed                                  ? TRACE_COPY_ENDED
               : arch->callee_saved & ~cursor->registers.known ? TRACE_NEEDS_REGISTER
                                                               : TRACE_NO_UNWIND_INFO;
    cursor->registers = attempt.step.caller;
    if (!attempt.step.is_signal_frame)
        cursor->registers.known &= needed | arch->callee_saved;
    return TRACE_COMPLETE;
}

struct site *cursor_caller_site(struct unwind_cursor *cursor, uint64_t pc, bool needs_call,
                                struct site *likely)
{
    /* The call is the instruction before, and may be the last one of its function. */
    const struct code_region *region = code_map_region(cursor->map, pc - 1);
    if (!region)
        return NULL;
    /* Generated code may have been replaced. */
    bool is_likely = likely && likely->module == region->module && likely->address == pc - 1 - region->bias &&
                     likely->module->kind != MODULE_ANONYMOUS;
    struct site *site = is_likely ? likely : code_map_site(cursor->map, pc - 1);
    struct unwind_rule *rule = rule_of(site);
    if (!rule->follows_call && site->module->kind == MODULE_ANONYMOUS)
        rule->follows_call =
            preceding_call_in_memory(cursor->arch, code_map_space(cursor->map), pc).kind != PRECEDING_NO_CALL;
    return rule->follows_call || rule->is_trampoline || !needs_call ? site : NULL;
}

enum trace_end cursor_try_rules(struct unwind_cursor *cursor, const struct register_rules *rules)
{
    struct unwind_cursor caller = *cursor;
    enum trace_end end = cursor_apply(&caller, rules);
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

enum trace_end cursor_try_layout(struct unwind_cursor *cursor, const struct frame_layout *layout,
                                 uint64_t kept)
{
    struct register_rules rules;
    if (!register_rules_from_layout(cursor->arch, layout, &rules))
        return TRACE_NO_UNWIND_INFO;
    rules.kept |= kept;
    return cursor_try_rules(cursor, &rules);
}

bool cursor_call_target(const struct unwind_cursor *caller, const struct site *site, uint64_t *target)
{
    const struct site *call_site = code_map_site(caller->map, cursor_pc(caller) - 1);
    if (call_site->module != site->module)
        return false;
    struct preceding_call call = preceding_call_in_image(site->module->image, call_site->address + 1);
    *target = call.target;
    return call.kind == PRECEDING_DIRECT_CALL;
}
