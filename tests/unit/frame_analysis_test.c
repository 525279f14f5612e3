/* What is worked out from machine code must agree with the compiler's own unwind table, all over libc. */
#include "hstack/base/cleanup.h"
#include "hstack/dwarf/cfi_row.h"
#include "hstack/dwarf/unwind_table.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <setjmp.h>

#include <cmocka.h>

enum { PROBES = 1500, LARGEST_FUNCTION = 4096 };

/* The distance from its base register to the CFA; false for an expression. */
static bool table_cfa(struct image *image, uint64_t address, unsigned *base, int64_t *distance)
{
    CLEANUP(cfi_row_free) struct cfi_row row = {0};
    if (!cfi_row_read(unwind_table_cfi(image), address, &row) || !row.cfa_is_simple)
        return false;
    *base = row.cfa_register;
    *distance = row.cfa_offset;
    return true;
}

/* Only calls matter, as only callers are analyzed for their frame pointer. */
static bool find_call(struct image *image, uint64_t *address, uint64_t *start, uint64_t *end)
{
    unsigned base;
    int64_t distance, jump;
    size_t size;
    uint64_t callee, callee_end;
    for (int i = 0; i < 64; i++, ++*address) {
        const uint8_t *code = image_bytes(image, *address - 8, &size);
        if (code && size >= 8 && image->arch->ends_with_call(code + 8, 8, &jump) && jump != CALL_INDIRECT &&
            unwind_table_function(image, *address + (uint64_t)jump, &callee, &callee_end) &&
            callee == *address + (uint64_t)jump)
            return unwind_table_function(image, *address - 1, start, end) &&
                   *end - *start <= LARGEST_FUNCTION && table_cfa(image, *start, &base, &distance) &&
                   base == image->arch->sp && distance <= image->arch->word_size;
    }
    return false;
}

static void analyzed_frames_agree_with_the_unwind_table(void **state)
{
    (void)state;
    Dl_info libc;
    assert_true(dladdr(gnu_get_libc_version(), &libc));
    struct image *image = image_open(open(libc.dli_fname, O_RDONLY));
    GElf_Shdr text;
    assert_non_null(elf_find_section(image->elf, ".text", &text));
    if (!image->arch->analyze_frame) {
        image_close(image);
        skip(); /* this instruction set's unwind tables are based on sp */
    }

    size_t calls = 0, agreed = 0, disagreed = 0;
    srand48(1);
    while (calls < PROBES) {
        uint64_t address = text.sh_addr + (uint64_t)lrand48() % text.sh_size, start, end;
        unsigned base;
        int64_t distance;
        size_t size;
        struct frame_layout layout;
        if (!find_call(image, &address, &start, &end) || !table_cfa(image, address - 1, &base, &distance))
            continue;
        calls++;
        bool by_sp = base == image->arch->sp;
        if (!image->arch->analyze_frame(image_bytes(image, start, &size), end - start, address - 1 - start,
                                        &layout) ||
            !(by_sp ? layout.sp_known : layout.fp_known))
            continue;
        ++*((by_sp ? layout.sp_distance : layout.fp_distance) == distance ? &agreed : &disagreed);
    }
    assert_int_equal(disagreed, 0);
    assert_in_range(agreed, PROBES * 9 / 10, PROBES);
    image_close(image);
}

static void paths_to_a_return_agree_with_the_unwind_table(void **state)
{
    (void)state;
    Dl_info libc;
    assert_true(dladdr(gnu_get_libc_version(), &libc));
    struct image *image = image_open(open(libc.dli_fname, O_RDONLY));
    const struct arch *arch = image->arch;
    GElf_Shdr text;
    assert_non_null(elf_find_section(image->elf, ".text", &text));
    size_t size, agreed = 0, disagreed = 0;
    const uint8_t *code = image_bytes(image, text.sh_addr, &size);
    srand48(3);
    for (size_t calls = 0; arch->analyze_to_return && calls < PROBES;) {
        uint64_t address = text.sh_addr + (uint64_t)lrand48() % text.sh_size, start, end;
        unsigned base;
        int64_t distance;
        struct frame_layout layout;
        if (!find_call(image, &address, &start, &end) || !table_cfa(image, address - 1, &base, &distance))
            continue;
        calls++;
        if (arch->analyze_to_return(code, size, address - text.sh_addr, true, &layout, arch) &&
            (base == arch->sp ? layout.sp_known : layout.fp_known))
            ++*((layout.sp_known ? layout.sp_distance : layout.fp_distance) == distance ? &agreed
                                                                                        : &disagreed);
    }
    image_close(image);
    if (!arch->analyze_to_return)
        skip(); /* only x86-64 has it */
    assert_int_equal(disagreed, 0);
    assert_in_range(agreed, PROBES * 3 / 4, PROBES);
}

static void random_bytes_are_analyzed_without_a_crash(void **state)
{
    (void)state;
    const struct arch *arch = arch_native();
    srand48(2);
    for (int round = 0; round < 500 && arch->analyze_frame; round++) {
        size_t offset = (size_t)lrand48() % 100, size = offset + 1 + (size_t)lrand48() % 100;
        AUTO_FREE uint8_t *code = xmalloc(size);
        for (size_t i = 0; i < size; i++)
            code[i] = (uint8_t)lrand48();
        struct frame_layout layout;
        arch->analyze_frame(code, size, offset, &layout);
        if (arch->analyze_to_return)
            arch->analyze_to_return(code, size, offset, round % 2, &layout, arch);
        assert_false(arch->analyze_frame(code, size, size, &layout));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(analyzed_frames_agree_with_the_unwind_table),
        cmocka_unit_test(paths_to_a_return_agree_with_the_unwind_table),
        cmocka_unit_test(random_bytes_are_analyzed_without_a_crash),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
