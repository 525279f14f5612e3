/* Unwind tables with random bytes changed, and with malicious CFI instructions. Neither libunwind nor libdw
 * may crash or hang on them. HSTACK_ROUNDS makes a longer run of it. */
#include "../../src/unwind/rule.h"
#include "hstack/base/cleanup.h"
#include "sample_image.h"

static size_t by_libunwind;

/* The number of addresses in .text, of every `stride`, that a table gives a simple rule. */
static size_t count_rules(const char *bytes, size_t size, uint64_t stride)
{
    struct module module = {.path = "sample", .kind = MODULE_FILE, .image = image_of(bytes, size)};
    GElf_Shdr text;
    size_t count = 0;
    module.image->module = &module;
    assert_non_null(elf_find_section(module.image->elf, ".text", &text));
    for (uint64_t offset = random() % stride; offset < text.sh_size; offset += stride) {
        struct site site = {.address = text.sh_addr + offset, .module = &module};
        AUTO_FREE struct unwind_rule *rule = rule_derive(&site);
        by_libunwind += rule->stepper == cfi_step_with_libunwind;
        count += rule->kind <= RULE_SIMPLE;
    }
    image_close(module.image);
    return count;
}

static void random_damage_is_survived(void **state)
{
    (void)state;
    size_t size;
    AUTO_FREE char *original = build("gcc -O2 -s tests/cases/odd_frames.c -o $OUT", &size);
    struct image *intact = image_of(original, size);
    assert_true(count_rules(original, size, 16) > 10);
    assert_true(by_libunwind > 0 || arch_native()->elf_machine != EM_X86_64);

    const char *rounds = getenv("HSTACK_ROUNDS");
    for (long round = rounds ? strtol(rounds, NULL, 10) : 500; round > 0; round--) {
        srandom(round);
        AUTO_FREE char *bytes = xmemdup(original, size, size);
        GElf_Shdr part;
        assert_non_null(elf_find_section(intact->elf, round % 8 ? ".eh_frame" : ".eh_frame_hdr", &part));
        for (long changes = 1 + random() % 12; changes; changes--)
            bytes[part.sh_offset + random() % part.sh_size] = (char)(random() % 2 ? random() : random() % 48);
        count_rules(bytes, size, 40);
    }
    image_close(intact);
}

static void malicious_instructions_give_no_rule(void **state)
{
    (void)state;
    if (arch_native()->elf_machine != EM_X86_64)
        skip(); /* the registers are numbered for x86-64 */
    static const char *const directives[] = {
        ".cfi_escape 0x0f,3,0x2f,0xfd,0xff",                               /* the CFA's expression loops */
        ".cfi_escape 0x0f,13,0x0e,0,0,0,0,0,0,0,0x80,0x09,0xff,0x1b,0x96", /* INT64_MIN / -1 */
        ".cfi_escape 0x0f,13,0x0e,0,0,0,0,0,0,0,0x80,0x09,0xff,0x1d,0x96", /* INT64_MIN % -1 */
        ".cfi_escape 0x0f,3,0x30,0x15,0xff",                               /* picks from below the stack */
        ".cfi_escape 0x0f,4,0x30,0x2f,0xfc,0xff",                          /* pushes for ever */
        ".cfi_escape 0x0f,3,0x30,0x94,0x03",                               /* loads three bytes */
        ".cfi_return_column 200",
        ".cfi_def_cfa 100000,8",
        ".cfi_register 16,100000",
    };
    for (size_t i = 0; i < ARRAY_SIZE(directives); i++) {
        size_t size;
        setenv("DIRECTIVE", directives[i], 1);
        AUTO_FREE char *bytes =
            build("printf '%s\\n' .cfi_startproc \"$DIRECTIVE\" nop nop .cfi_endproc |"
                  " gcc -shared -nostdlib -Wl,--eh-frame-hdr,-z,noexecstack -x assembler - -o $OUT",
                  &size);
        assert_int_equal(count_rules(bytes, size, 1), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_damage_is_survived),
        cmocka_unit_test(malicious_instructions_give_no_rule),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
