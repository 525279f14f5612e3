/* Derives a site's unwind rule from the first source that covers it: CFI, Go's table, or machine code. */
#include "rule.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/table.h"
#include "hstack/base/text.h"
#include "hstack/dwarf/unwind_table.h"
#include "hstack/symbolize/debug_info.h"
#include "preceding_call.h"
#include "probe.h"

enum { SIGNAL_RETURN_SIZE = 9 };

static void add_register_rule(struct register_rules *rules, unsigned target, unsigned base, bool in_memory,
                              int64_t offset)
{
    rules->list[rules->count++] = (struct register_rule){target, base, in_memory, (int32_t)offset};
}

bool register_rules_from_layout(const struct arch *arch, const struct frame_layout *layout,
                                struct register_rules *rules)
{
    unsigned base = layout->sp_known ? arch->sp : arch->fp;
    int64_t cfa = layout->sp_known ? layout->sp_distance : layout->fp_distance;
    if ((!layout->sp_known && !layout->fp_known) || (layout->sp_known && cfa < layout->return_distance))
        return false;
    rules->count = 0;
    rules->kept = !layout->caller_fp_lost && !layout->saved_fp_distance ? REGISTER_BIT(arch->fp) : 0;
    add_register_rule(rules, arch->sp, base, false, cfa);
    if (layout->return_distance)
        add_register_rule(rules, arch->pc, base, true, cfa - layout->return_distance);
    else
        add_register_rule(rules, arch->pc, arch->return_address, false, 0);
    if (!layout->caller_fp_lost && layout->saved_fp_distance)
        add_register_rule(rules, arch->fp, base, true, cfa - layout->saved_fp_distance);
    return true;
}

bool image_analyze_frame(struct image *image, uint64_t start, uint64_t size, uint64_t address,
                         struct frame_layout *layout)
{
    size_t available;
    const uint8_t *code =
        image->arch->analyze_frame && image_is_intact(image) ? image_bytes(image, start, &available) : NULL;
    return code && image->arch->analyze_frame(code, MIN(size, available), address - start, layout);
}

static const uint16_t *signal_frame_at(const struct image *image, uint64_t address)
{
    size_t size;
    const uint8_t *code = image_bytes(image, address, &size);
    return code ? image->arch->signal_frame(code, size) : NULL;
}

/* musl, Go and Arm's vdso return from a signal handler through code that has no unwind information. */
static bool derive_signal_return(struct image *image, uint64_t address, unsigned bytes_in,
                                 struct unwind_rule *rule)
{
    const uint16_t *distances = NULL;
    for (unsigned back = 0; back <= bytes_in && !distances; back++)
        distances = signal_frame_at(image, address - back);
    if (!distances)
        return false;
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (distances[number])
            add_register_rule(&rule->registers, number, image->arch->sp, true, distances[number]);
    rule->kind = RULE_SIMPLE;
    rule->is_signal_frame = true;
    return true;
}

/* Only the used part of the list is allocated, as a large program has many rules. */
static size_t size_of(const struct unwind_rule *rule)
{
    return rule->kind == RULE_SIMPLE ? offsetof(struct unwind_rule, registers.list) +
                                           rule->registers.count * sizeof(struct register_rule)
                                     : sizeof *rule;
}

/* All the addresses of a CFI row have the same rule, so libunwind runs once for each row. */
struct row_rule {
    struct row_key {
        uint64_t start, end;
    } key;
    struct unwind_rule *rule;
};

typedef TABLE(struct row_rule) row_rule_table;

static void release_row_rules(void *data)
{
    row_rule_table *table = data;
    VECTOR_FOR_EACH (row, table)
        free(row->rule);
    TABLE_FREE(table);
}

static bool derive_with_libunwind(struct image *image, uint64_t address, struct unwind_rule *rule)
{
    static const struct image_cache_type cache_type = {sizeof(row_rule_table), release_row_rules};
    CLEANUP(cfi_row_free) struct cfi_row row = {0};
    if (!cfi_row_read(unwind_table_cfi(image), address, &row) ||
        !cfi_is_safe_for_libunwind(&row, image->arch))
        return false;
    row_rule_table *table = image_cache(image, &cache_type);
    struct unwind_rule **known = &TABLE_ROW(table, {row.start, row.end})->rule;
    if (*known) {
        memcpy(rule, *known, size_of(*known));
        return true;
    }
    if (!probe_rule(cfi_step_with_libunwind, image, address, rule))
        return false;
    *known = xmemdup(rule, size_of(rule), size_of(rule));
    return true;
}

static enum go_switch go_switch_of(const struct image *image, const struct symbol *function)
{
    if (text_lists("runtime.systemstack runtime.systemstack.abi0", function->name))
        return GO_SYSTEM_STACK;
    if (text_lists("runtime.cgocallback runtime.cgocallback.abi0", function->name))
        return GO_CALLBACK;
    if (!text_lists("runtime.asmcgocall runtime.asmcgocall.abi0", function->name))
        return GO_OTHER;
    size_t size = 0;
    const uint8_t *code = image_bytes(image, function->address, &size);
    bool is_wide = code && memmem(code, MIN(size, function->size), "\x48\x83\xec\x40", 4); /* sub $64, %rsp */
    return is_wide ? GO_WIDE_CGO_CALL : GO_CGO_CALL;
}

static bool derive_for_go_switch(struct image *image, uint64_t address, struct unwind_rule *rule)
{
    uint64_t size;
    struct symbol function;
    if (image->arch->elf_machine != EM_X86_64 || !image_go_switch(image, address, &size, &function))
        return false;
    enum go_switch kind = go_switch_of(image, &function);
    if (kind == GO_OTHER && size == 0) /* it has no frame pointer either */
        return false;
    *rule = (struct unwind_rule){RULE_GO_SWITCH, .returns_anywhere = true, .go_switch = kind,
                                 .go_frame_size = size};
    return true;
}

static bool derive_for_go(struct image *image, uint64_t address, struct unwind_rule *rule)
{
    const struct arch *arch = image->arch;
    uint64_t size;
    bool outermost;
    if (derive_for_go_switch(image, address, rule))
        return true;
    if (!image_go_frame(image, address, &size, &outermost))
        return false;
    bool call_pushes = arch->return_address == arch->pc;
    struct frame_layout layout = {
        .sp_known = true,
        .sp_distance = (int64_t)(size + (call_pushes ? arch->word_size : 0)),
        .return_distance = (int64_t)(call_pushes ? arch->word_size : size),
        .caller_fp_lost = true,
    };
    /* On x86-64 a frame has its caller's frame pointer at its top, from its second instruction at the latest.
     */
    uint64_t size_before;
    if (arch->elf_machine == EM_X86_64 &&
        (size == 0 || (image_go_frame(image, address - 1, &size_before, &(bool){false}) && size_before))) {
        layout.caller_fp_lost = false;
        layout.saved_fp_distance = size ? INT64_C(2) * arch->word_size : 0;
    }
    rule->kind = outermost                                                     ? RULE_OUTERMOST
                 : register_rules_from_layout(arch, &layout, &rule->registers) ? RULE_SIMPLE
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

static bool derive_for_stub(struct image *image, uint64_t address, struct unwind_rule *rule)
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

static void derive_from_code(struct image *image, uint64_t address, struct unwind_rule *rule)
{
    enum { LONGEST_ENTRY_CODE = 96 };
    GElf_Ehdr header = {0};
    gelf_getehdr(image->elf, &header);
    struct symbol function;
    struct frame_layout layout;
    rule->has_symbol = image_find_function(image, address, &function);

    /* The dynamic loader's entry point has no unwind information, and no caller. */
    bool is_entry =
        header.e_entry && !(image->module && image->module->is_injected) &&
        (rule->has_symbol ? function.address == header.e_entry || strcmp(function.name, "_dl_start_user") == 0
                          : address - header.e_entry < LONGEST_ENTRY_CODE);
    if (is_entry || begins_thread(image, address + 1))
        rule->kind = RULE_OUTERMOST;
    else if (rule->has_symbol && !strstr(function.name, ".cold") &&
             image_analyze_frame(image, function.address, function.size, address, &layout) &&
             (layout.sp_known || !image_is_go_code(image, address)) &&
             register_rules_from_layout(image->arch, &layout, &rule->registers))
        rule->kind = RULE_ANALYZED;
}

static void classify_next_address(struct image *image, uint64_t next, struct unwind_rule *rule)
{
    uint64_t start, end;
    rule->follows_call = preceding_call_in_image(image, next).kind != PRECEDING_NO_CALL;
    rule->is_trampoline =
        signal_frame_at(image, next) ||
        (!rule->follows_call && unwind_table_function(image, next, &start, &end) && start == next);
}

struct unwind_rule *rule_derive(struct site *site)
{
    struct image *image = site->module->image;
    uint64_t address = site->address;
    struct unwind_rule rule = {.kind = RULE_NONE, .follows_call = site->module->kind == MODULE_FILE};
    if (image && image->arch && image_is_intact(image)) {
        bool derived =
            derive_signal_return(image, address, 0, &rule) || derive_with_libunwind(image, address, &rule) ||
            probe_rule(cfi_step_with_eh_frame, image, address, &rule) ||
            derive_for_go(image, address, &rule) || derive_for_stub(image, address, &rule) ||
            /* Go's .debug_frame does not describe a switch of stacks, which its own table marks. */
            (!image_is_go_code(image, address) &&
             probe_rule(cfi_step_with_debug_frame, image, address, &rule));
        /* A thread inside rt_sigreturn has its pc just past that code, which no FDE covers. */
        if (!derived &&
            !(image->arch->word_size == 8 && derive_signal_return(image, address, SIGNAL_RETURN_SIZE, &rule)))
            derive_from_code(image, address, &rule);
        /* This comes last, as a rule that is copied from its row's cache overwrites these fields. */
        classify_next_address(image, address + 1, &rule);
    }
    return site->rule = xmemdup(&rule, size_of(&rule), size_of(&rule));
}
