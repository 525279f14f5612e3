#include "probe.h"

#include "hstack/model/profile.h"

/* Register N holds (N + 1) << REGISTER_SHIFT, plus a salt. The Kth word read is (K + 1) << WORD_SHIFT. */
enum { REGISTER_SHIFT = 32, WORD_SHIFT = 44, MOST_READS = 4 * REGISTER_COUNT };

struct probe {
    struct cfi_step step;
    struct registers callee;
    uint64_t addresses[MOST_READS];
    size_t reads;
};

static bool note_read(struct cfi_step *step, uint64_t address, uint64_t *word)
{
    struct probe *probe = CONTAINER_OF(step, struct probe, step);
    if (probe->reads == MOST_READS)
        return false;
    probe->addresses[probe->reads++] = address;
    *word = (uint64_t)probe->reads << WORD_SHIFT;
    return true;
}

static bool recognise(const struct probe *probe, uint64_t value, struct place *place)
{
    uint64_t read = value >> WORD_SHIFT;
    place->in_memory = read >= 1 && read <= probe->reads && value == read << WORD_SHIFT;
    if (place->in_memory)
        value = probe->addresses[read - 1];
    uint64_t base = ((value + (UINT64_C(1) << (REGISTER_SHIFT - 1))) >> REGISTER_SHIFT) - 1;
    if (base >= REGISTER_COUNT)
        return false;
    place->base = (uint8_t)base;
    place->offset = (int32_t)(value - probe->callee.values[base]);
    return true;
}

static bool find_places(const struct probe *probe, const struct arch *arch, struct places *places)
{
    uint64_t needed = REGISTER_BIT(arch->pc) | REGISTER_BIT(arch->sp);
    uint64_t wanted = probe->step.is_signal_frame ? UINT64_MAX : needed | arch->callee_saved;
    memset(places, 0, sizeof *places);
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        uint64_t value;
        if (!(wanted & REGISTER_BIT(number)) || !registers_get(&probe->step.caller, number, &value))
            continue;
        if (value == probe->callee.values[number]) {
            places->kept |= REGISTER_BIT(number);
            continue;
        }
        places->list[places->count].target = number;
        if (!recognise(probe, value, &places->list[places->count++]))
            return false;
    }
    return (probe->step.caller.known & needed) == needed;
}

static bool run(struct probe *probe, cfi_stepper *stepper, struct image *image, uint64_t address,
                uint64_t salt)
{
    *probe = (struct probe){.step = {.callee = &probe->callee, .read_word = note_read}};
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        registers_set(&probe->callee, number,
                      ((number + UINT64_C(1)) << REGISTER_SHIFT) + salt * (number + 1));
    return stepper(image, address, &probe->step);
}

bool probe_rule(cfi_stepper *stepper, struct image *image, uint64_t address, struct unwind_rule *rule)
{
    struct probe probe;
    if (!run(&probe, stepper, image, address, 0))
        return false;
    rule->stepper = stepper;
    rule->is_signal_frame = probe.step.is_signal_frame;
    if (probe.step.is_outermost) {
        rule->kind = RULE_OUTERMOST;
        return true;
    }

    /* A rule that masks or adds registers could pass for a plain one with one set of values, not with two. */
    struct places again;
    bool is_plain = find_places(&probe, image->arch, &rule->places) &&
                    run(&probe, stepper, image, address, 0x1238) &&
                    find_places(&probe, image->arch, &again) && again.kept == rule->places.kept &&
                    memcmp(again.list, rule->places.list, sizeof again.list) == 0;
    rule->kind = is_plain ? RULE_PLACES : RULE_DYNAMIC;
    return true;
}
