/* Compares the rule that is cached for a CFI row with the rule derived for each address in it. */
#include "../../src/unwind/probe.h"
#include "hstack/base/cleanup.h"
#include "sample_image.h"

#include <dlfcn.h>

/* libc has every kind of prologue, and many epilogues in mid-function, after which libdw's rows start early.
 */
static void each_address_of_libc_gets_its_own_rule(void **state)
{
    (void)state;
    if (arch_native()->elf_machine != EM_X86_64)
        skip(); /* only libunwind's rules are shared, and it reads only x86-64 */
    Dl_info libc;
    assert_true(dladdr(stdout, &libc));
    struct module module = {
        .path = "libc", .kind = MODULE_FILE, .image = image_open(open(libc.dli_fname, O_RDONLY))};
    GElf_Shdr text;
    assert_non_null(elf_find_section(module.image->elf, ".text", &text));

    size_t compared = 0;
    srandom(1);
    for (uint64_t offset = 0; offset < text.sh_size;
         offset += offset % 16384 < 256 ? 1 : 1 + random() % 200) {
        struct site site = {.address = text.sh_addr + offset, .module = &module};
        AUTO_FREE struct unwind_rule *rule = rule_derive(&site);
        struct unwind_rule own = {0};
        if (rule->stepper != cfi_step_with_libunwind)
            continue;
        assert_true(probe_rule(cfi_step_with_libunwind, module.image, site.address, &own));
        assert_int_equal(rule->kind, own.kind);
        assert_int_equal(rule->is_signal_frame, own.is_signal_frame);
        assert_int_equal(rule->registers.kept, own.registers.kept);
        assert_int_equal(rule->registers.count, own.registers.count);
        assert_memory_equal(rule->registers.list, own.registers.list,
                            own.registers.count * sizeof(struct register_rule));
        compared++;
    }
    assert_true(compared > 10000);
    image_close(module.image);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_address_of_libc_gets_its_own_rule)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
