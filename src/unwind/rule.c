#include "rule.h"

#include "hstack/base/text.h"
#include "hstack/dwarf/unwind_table.h"
#include "hstack/symbolize/debug_info.h"
#include "probe.h"

enum { LONGEST_CALL = 8, SIGNAL_RETURN_SIZE = 9 };

static void add_place(struct places *places, unsigned target, unsigned base, bool in_memory, int64_t offset)
{
    places->list[places->count++] = (struct place){target, base, in_memory, (int32_t)offset};
}

bool places_from_layout(const struct arch *arch, const struct frame_layout *layout, struct places *places)
{
    unsigned base = layout->sp_known ? arch->sp : arch->fp;
    int64_t cfa = layout->sp_known ? layout->sp_distance : layout->fp_distance;
    if ((!layout->sp_known && !layout->fp_known) || (layout->sp_known && cfa < layout->return_distance))
        return false;
    places->count = 0;
    places->kept = !layout->caller_fp_lost && !layout->saved_fp_distance ? REGISTER_BIT(arch->fp) : 0;
    add_place(places, arch->sp, base, false, cfa);
    if (layout->return_distance)
        add_place(places, arch->pc, base, true, cfa - layout->return_distance);
    else
        add_place(places, arch->pc, arch->return_address, false, 0);
    if (!layout->caller_fp_lost && layout->saved_fp_distance)
        add_place(places, arch->fp, base, true, cfa - layout->saved_fp_distance);
    return true;
}

bool image_trace_frame(struct image *image, uint64_t start, uint64_t size, uint64_t address,
                       struct frame_layout *layout)
{
    size_t available;
    const uint8_t *code =
        image->arch->trace_frame && image_is_intact(image) ? image_bytes(image, start, &available) : NULL;
    return code && image->arch->trace_frame(code, MIN(size, available), address - start, layout);
}

static const uint16_t *signal_frame_at(const struct image *image, uint64_t address)
{
    size_t size;
    const uint8_t *code = image_bytes(image, address, &size);
    return code ? image->arch->signal_frame(code, size) : NULL;
}

/* musl, Go and Arm's vdso return from a signal handler through code that has no unwind information. */
static bool learn_signal_return(struct image *image, uint64_t address, unsigned bytes_in,
                                struct unwind_rule *rule)
{
    const uint16_t *distances = NULL;
    for (unsigned back = 0; back <= bytes_in && !distances; back++)
        distances = signal_frame_at(image, address - back);
    if (!distances)
        return false;
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (distances[number])
            add_place(&rule->places, number, image->arch->sp, true, distances[number]);
    rule->kind = RULE_PLACES;
    rule->is_signal_frame = true;
    return true;
}

/* Most rules have a few places, and a large program has many rules. */
static size_t size_of(const struct unwind_rule *rule)
{
    return rule->kind == RULE_PLACES
               ? offsetof(struct unwind_rule, places.list) + rule->places.count * sizeof(struct place)
               : sizeof *rule;
}

static bool learn_with_libunwind(struct image *image, uint64_t address, struct unwind_rule *rule)
{
    /* libunwind trusts its input: it crashes on a wild return column, and on a division that overflows. */
    struct unwind_row row;
    if (!cfi_is_plain(image, address, &row))
        return false;
    struct unwind_rule **known = unwind_table_rule(image, row);
    if (*known) {
        memcpy(rule, *known, size_of(*known));
        return true;
    }
    if (!probe_rule(cfi_step_with_libunwind, image, address, rule))
        return false;
    *known = xmemdup(rule, size_of(rule), size_of(rule));
    return true;
}

static bool learn_go(struct image *image, uint64_t address, struct unwind_rule *rule)
{
    const struct arch *arch = image->arch;
    uint64_t size;
    bool outermost;
    if (!image_go_frame(image, address, &size, &outermost))
        return false;
    bool call_pushes = arch->return_address == arch->pc;
    struct frame_layout layout = {
        .sp_known = true,
        .sp_distance = (int64_t)(size + (call_pushes ? arch->word_size : 0)),
        .return_distance = (int64_t)(call_pushes ? arch->word_size : size),
        .caller_fp_lost = true,
    };
    rule->kind = outermost                                          ? RULE_OUTERMOST
                 : places_from_layout(arch, &layout, &rule->places) ? RULE_PLACES
                                                                    : RULE_NONE;
    rule->returns_anywhere = true;

    /* The runtime's signal handler makes it look as if the interrupted instruction had called these. */
    struct symbol function;
    rule->is_signal_frame = image_find_function(image, address, &function) &&
                            (strcmp(function.name, "runtime.asyncPreempt") == 0 ||
                             strcmp(function.name, "runtime.asyncPreempt.abi0") == 0 ||
                             strcmp(function.name, "runtime.sigpanic") == 0);
    return true;
}

static bool learn_stub(struct image *image, uint64_t address, struct unwind_rule *rule)
{
    static const char *const sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
        GElf_Shdr header;
        if (elf_find_section(image->elf, sections[i], &header) && address - header.sh_addr < header.sh_size) {
            rule->kind = RULE_STUB;
            return true;
        }
    }
    return false;
}

static bool begins_thread(const struct image *image, uint64_t return_address)
{
    size_t size, length = image->arch->thread_call ? strlen(image->arch->thread_call) : 0;
    const uint8_t *code = image_bytes(image, return_address - length, &size);
    return length && code && size >= length && memcmp(code, image->arch->thread_call, length) == 0;
}

static void learn_from_code(struct image *image, uint64_t address, struct unwind_rule *rule)
{
    enum { LONGEST_ENTRY_CODE = 96 };
    GElf_Ehdr header = {0};
    gelf_getehdr(image->elf, &header);
    struct symbol function;
    struct frame_layout layout;
    rule->has_symbol = image_find_function(image, address, &function);

    /* The dynamic loader's entry point has no unwind information, and no caller. */
    bool is_entry = header.e_entry && (rule->has_symbol ? function.address == header.e_entry ||
                                                              strcmp(function.name, "_dl_start_user") == 0
                                                        : address - header.e_entry < LONGEST_ENTRY_CODE);
    if (is_entry || begins_thread(image, address + 1))
        rule->kind = RULE_OUTERMOST;
    else if (rule->has_symbol && !strstr(function.name, ".cold") &&
             image_trace_frame(image, function.address, function.size, address, &layout) &&
             (layout.sp_known || !image_is_go_code(image, address)) &&
             places_from_layout(image->arch, &layout, &rule->places))
        rule->kind = RULE_TRACED;
}

static void learn_next_address(struct image *image, uint64_t next, struct unwind_rule *rule)
{
    size_t size, before = LONGEST_CALL;
    const uint8_t *code;
    while (!(code = image_bytes(image, next - before, &size)) && before > 1)
        before--;
    int64_t jump;
    uint64_t start, end;
    /* A debug file, standing in for a lost program, has no code to look at. */
    rule->follows_call = !code || size < before || image->arch->ends_with_call(code + before, before, &jump);
    rule->is_planted =
        signal_frame_at(image, next) ||
        (!rule->follows_call && unwind_table_function(image, next, &start, &end) && start == next);
}

struct unwind_rule *rule_learn(struct site *site)
{
    struct image *image = site->module->image;
    uint64_t address = site->address;
    struct unwind_rule rule = {.kind = RULE_NONE, .follows_call = site->module->kind == MODULE_FILE};
    if (image && image->arch && image_is_intact(image)) {
        bool learnt = learn_signal_return(image, address, 0, &rule) ||
                      learn_with_libunwind(image, address, &rule) ||
                      probe_rule(cfi_step_with_eh_frame, image, address, &rule) ||
                      learn_go(image, address, &rule) || learn_stub(image, address, &rule) ||
                      /* Go's .debug_frame is blind to a switch of stacks, which its own table marks. */
                      (!image_is_go_code(image, address) &&
                       probe_rule(cfi_step_with_debug_frame, image, address, &rule));
        /* A thread inside rt_sigreturn has its pc just past that code, where no table reaches. */
        if (!learnt &&
            !(image->arch->word_size == 8 && learn_signal_return(image, address, SIGNAL_RETURN_SIZE, &rule)))
            learn_from_code(image, address, &rule);
        /* Last, as a rule that a row shares is copied whole. */
        learn_next_address(image, address + 1, &rule);
    }
    return site->rule = xmemdup(&rule, size_of(&rule), size_of(&rule));
}
