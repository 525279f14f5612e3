/* Runs a CFI stepper on marker values, and decodes its result. */
#include "probe.h"

#include "hstack/model/profile.h"

/* Register N holds (N + 1) << REGISTER_SHIFT, plus a salt. The Kth word read is (K + 1) << WORD_SHIFT. */
enum { REGISTER_SHIFT = 32, WORD_SHIFT = 44, MOST_READS = 4 * REGISTER_COUNT };

struct cfi_probe {
    struct cfi_step step;
    struct registers callee;
    uint64_t addresses[MOST_READS];
    size_t reads;
};

static bool record_read(struct cfi_step *step, uint64_t address, uint64_t *word)
{
    struct cfi_probe *probe = CONTAINER_OF(step, struct cfi_probe, step);
    if (probe->reads == MOST_READS)
        return false;
    probe->addresses[probe->reads++] = address;
    *word = (uint64_t)probe->reads << WORD_SHIFT;
    return true;
}

static bool recognise(const struct cfi_probe *probe, uint64_t value, struct register_rule *entry)
{
    uint64_t read = value >> WORD_SHIFT;
    entry->in_memory = read >= 1 && read <= probe->reads && value == read << WORD_SHIFT;
    if (entry->in_memory)
        value = probe->addresses[read - 1];
    uint64_t base = ((value + (UINT64_C(1) << (REGISTER_SHIFT - 1))) >> REGISTER_SHIFT) - 1;
    if (base >= REGISTER_COUNT)
        return false;
    entry->base = (uint8_t)base;
    entry->offset = (int32_t)(value - probe->callee.values[base]);
    return true;
}

static bool find_register_rules(const struct cfi_probe *probe, const struct arch *arch,
                                struct register_rules *rules)
{
    uint64_t needed = REGISTER_BIT(arch->pc) | REGISTER_BIT(arch->sp);
    uint64_t wanted = probe->step.is_signal_frame ? UINT64_MAX : needed | arch->callee_saved;
    memset(rules, 0, sizeof *rules);
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        uint64_t value;
        if (!(wanted & REGISTER_BIT(number)) || !registers_get(&probe->step.caller, number, &value))
            continue;
        if (value == probe->callee.values[number]) {
            rules->kept |= REGISTER_BIT(number);
            continue;
        }
        rules->list[rules->count].target = number;
        if (!recognise(probe, value, &rules->list[rules->count++]))
            return false;
    }
    return (probe->step.caller.known & needed) == needed;
}

static bool run(struct cfi_probe *probe, cfi_stepper *stepper, struct image *image, uint64_t address,
                uint64_t salt)
{
    *probe = (struct cfi_probe){.step = {.callee = &probe->callee, .read_word = record_read}};
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        registers_set(&probe->callee, number,
                      ((number + UINT64_C(1)) << REGISTER_SHIFT) + salt * (number + 1));
    return stepper(image, address, &probe->step);
}

/* Older glibc jumps to stubs such as _L_lock_N, and their CFI gives the place that they jump back to. */
static bool returns_by_jump(const struct register_rules *rules, const struct arch *arch)
{
    for (const struct register_rule *entry = rules->list; entry < rules->list + rules->count; entry++)
        if (entry->target == arch->pc)
            return entry->base == arch->pc && !entry->in_memory;
    return false;
}

bool probe_rule(cfi_stepper *stepper, struct image *image, uint64_t address, struct unwind_rule *rule)
{
    struct cfi_probe probe;
    if (!run(&probe, stepper, image, address, 0))
        return false;
    rule->stepper = stepper;
    rule->is_signal_frame = probe.step.is_signal_frame;
    if (probe.step.is_outermost) {
        rule->kind = RULE_OUTERMOST;
        return true;
    }

    /* A rule that masks or adds registers could look simple with one set of values, but not with two. */
    struct register_rules again;
    bool is_simple = find_register_rules(&probe, image->arch, &rule->registers) &&
                     run(&probe, stepper, image, address, 0x1238) &&
                     find_register_rules(&probe, image->arch, &again) && again.kept == rule->registers.kept &&
                     memcmp(again.list, rule->registers.list, sizeof again.list) == 0;
    rule->kind = is_simple ? RULE_SIMPLE : RULE_DYNAMIC;
    rule->returns_anywhere = is_simple && returns_by_jump(&rule->registers, image->arch);
    return true;
}
