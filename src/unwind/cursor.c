#include "cursor.h"

static inline bool read_word(const struct cursor *cursor, uint64_t address, uint64_t *word)
{
    const struct memory_range *stack = cursor->snapshot->ranges;
    uint64_t offset = address - stack->start;
    if (cursor->arch->word_size == sizeof *word && cursor->snapshot->range_count && offset < stack->size &&
        stack->size - offset >= sizeof *word) {
        memcpy(word, stack->bytes + offset, sizeof *word);
        return true;
    }
    *word = 0;
    return snapshot_read(cursor->snapshot, address, word, cursor->arch->word_size);
}

/* An epilogue's rules still place the registers that it has popped, in memory that is no longer the frame's.
 */
static bool was_popped(const struct cursor *cursor, const struct places *places, const struct place *place,
                       uint64_t address, bool was_copied)
{
    enum { LARGEST_SAVE_AREA = 128 };
    const struct arch *arch = cursor->arch;
    const uint64_t *values = cursor->registers.values;
    if (address < values[arch->sp])
        return values[arch->sp] - address <= LARGEST_SAVE_AREA &&
               (!was_copied || values[arch->sp] - address > arch->red_zone);

    /* gcc's realigned frames place them by the frame pointer, even when that is the caller's again. */
    for (const struct place *cfa = places->list;
         place->base == arch->fp && cfa < places->list + places->count; cfa++)
        if (cfa->target == arch->sp && !cfa->in_memory)
            return address >= values[cfa->base] + (uint64_t)cfa->offset;
    return false;
}

enum trace_end cursor_apply(struct cursor *cursor, const struct places *places)
{
    struct registers *registers = &cursor->registers;
    uint64_t needed = REGISTER_BIT(cursor->arch->pc) | REGISTER_BIT(cursor->arch->sp);
    uint64_t values[REGISTER_COUNT], known = registers->known & places->kept;
    uint64_t word_mask = cursor->arch->word_size == 4 ? UINT32_MAX : UINT64_MAX;

    for (unsigned i = 0; i < places->count; i++) {
        const struct place *place = &places->list[i];
        uint64_t bit = REGISTER_BIT(place->target);
        uint64_t address = values[i] = (registers->values[place->base] + (uint64_t)place->offset) & word_mask;
        if (!(registers->known & REGISTER_BIT(place->base))) {
            if (bit & needed)
                return TRACE_NEEDS_REGISTER;
            continue;
        }
        bool found = !place->in_memory || read_word(cursor, address, &values[i]);
        if (cursor->is_interrupted && place->in_memory && !(bit & needed) &&
            was_popped(cursor, places, place, address, found))
            found = registers_get(registers, place->target, &values[i]);
        if (found) {
            known |= bit;
        } else if (bit & needed) {
            cursor->missing_address = address;
            return TRACE_COPY_ENDED;
        }
    }
    if ((known & needed) != needed)
        return TRACE_NO_UNWIND_INFO;
    for (unsigned i = 0; i < places->count; i++)
        registers->values[places->list[i].target] = values[i];
    registers->known = known;
    return TRACE_COMPLETE;
}

struct live_step {
    struct cfi_step step;
    struct cursor *cursor;
    bool missed;
};

static bool read_for_stepper(struct cfi_step *step, uint64_t address, uint64_t *word)
{
    struct live_step *live = CONTAINER_OF(step, struct live_step, step);
    if (live->cursor->arch->word_size == 4)
        address &= UINT32_MAX;
    if (read_word(live->cursor, address, word))
        return true;
    if (!live->missed)
        live->cursor->missing_address = address;
    live->missed = true;
    return false;
}

enum trace_end cursor_run_stepper(struct cursor *cursor, const struct site *site)
{
    const struct arch *arch = cursor->arch;
    struct live_step live = {{.callee = &cursor->registers, .read_word = read_for_stepper}, cursor};
    if (!image_is_intact(site->module->image))
        return TRACE_CODE_CHANGED;
    uint64_t needed = REGISTER_BIT(arch->pc) | REGISTER_BIT(arch->sp);
    bool stepped = site->rule->stepper(site->module->image, site->address, &live.step);
    if (stepped && live.step.is_outermost)
        return TRACE_CORRUPT; /* the return address is 0 */
    if (!stepped || (live.step.caller.known & needed) != needed)
        return live.missed                                     ? TRACE_COPY_ENDED
               : arch->callee_saved & ~cursor->registers.known ? TRACE_NEEDS_REGISTER
                                                               : TRACE_NO_UNWIND_INFO;
    cursor->registers = live.step.caller;
    if (!live.step.is_signal_frame)
        cursor->registers.known &= needed | arch->callee_saved;
    return TRACE_COMPLETE;
}

/* Generated code is in no file. If it cannot be read either, nothing speaks against the address. */
static bool generated_code_calls(struct cursor *cursor, uint64_t pc)
{
    uint8_t code[8];
    int64_t jump;
    return !address_space_read(code_map_space(cursor->map), pc - sizeof code, code, sizeof code) ||
           cursor->arch->ends_with_call(code + sizeof code, sizeof code, &jump);
}

struct site *cursor_caller_site(struct cursor *cursor, uint64_t pc, bool needs_call, struct site *likely)
{
    /* The call is the instruction before, and may be the last one of its function. */
    const struct code_region *region = code_map_region(cursor->map, pc - 1);
    if (!region)
        return NULL;
    bool is_likely = likely && likely->module == region->module && likely->address == pc - 1 - region->bias;
    struct site *site = is_likely ? likely : code_map_site(cursor->map, pc - 1);
    struct unwind_rule *rule = rule_of(site);
    if (!rule->follows_call && site->module->kind == MODULE_ANONYMOUS)
        rule->follows_call = generated_code_calls(cursor, pc);
    return rule->follows_call || rule->is_planted || !needs_call ? site : NULL;
}
