/* The evaluator of DWARF expressions. */
#include "hstack/base/memory.h"
#include "hstack/dwarf/expression.h"

#include <dwarf.h>
#include <setjmp.h>
#include <stdlib.h>

#include <cmocka.h>

static bool read_doubled(struct expression_context *context, uint64_t address, void *buffer, size_t size)
{
    (void)context;
    uint64_t value = 2 * address;
    memcpy(buffer, &value, size);
    return address != 0;
}

/* Only register 7 is known, and holds 0x1000. */
static bool evaluate(unsigned word_size, Dwarf_Op *operations, size_t count, uint64_t *result)
{
    struct registers registers = {0};
    registers_set(&registers, 7, 0x1000);
    for (size_t i = 0; i < count; i++)
        operations[i].offset = 3 * i;
    struct expression_context context = {
        .word_size = word_size, .registers = &registers, .read = read_doubled};
    return expression_evaluate(&context, operations, count, result);
}

#define OPERATIONS(...) (Dwarf_Op[]){__VA_ARGS__}, ARRAY_SIZE(((Dwarf_Op[]){__VA_ARGS__}))

static void values_follow_the_standard(void **state)
{
    (void)state;
    uint64_t value;
    assert_true(
        evaluate(8, OPERATIONS({DW_OP_breg7, 8}, {DW_OP_deref}, {DW_OP_lit3}, {DW_OP_minus}), &value) &&
        value == 0x200d);
    assert_true(evaluate(8,
                         OPERATIONS({DW_OP_lit1}, {DW_OP_lit2}, {DW_OP_lit3}, {DW_OP_rot}, {DW_OP_drop},
                                    {DW_OP_minus}),
                         &value) &&
                value == 2);
    assert_true(evaluate(4, OPERATIONS({DW_OP_lit0}, {DW_OP_lit8}, {DW_OP_minus}, {DW_OP_lit2}, {DW_OP_div}),
                         &value) &&
                value == 0xfffffffc);
    assert_true(evaluate(8, OPERATIONS({DW_OP_lit5}, {DW_OP_lit1}, {DW_OP_bra, 3}, {DW_OP_neg}), &value) &&
                value == 5);
}

static void what_is_unknown_or_endless_has_no_value(void **state)
{
    (void)state;
    uint64_t value;
    assert_false(evaluate(8, OPERATIONS({DW_OP_breg6}), &value));
    assert_false(evaluate(8, OPERATIONS({DW_OP_lit0}, {DW_OP_deref}), &value));
    assert_false(evaluate(8, OPERATIONS({DW_OP_lit1}, {DW_OP_lit0}, {DW_OP_div}), &value));
    assert_false(evaluate(8, OPERATIONS({DW_OP_call_frame_cfa}), &value));
    assert_false(evaluate(8, OPERATIONS({DW_OP_lit1}, {DW_OP_skip, (Dwarf_Word)-3}), &value));
}

static void random_expressions_end_within_their_word(void **state)
{
    (void)state;
    srand48(1);
    for (int round = 0; round < 50000; round++) {
        Dwarf_Op operations[8];
        size_t count = 1 + (size_t)lrand48() % ARRAY_SIZE(operations);
        for (size_t i = 0; i < count; i++)
            operations[i] = (Dwarf_Op){i < 3 ? DW_OP_consts : lrand48() % (DW_OP_lit2 + 1),
                                       (Dwarf_Word)(mrand48() >> lrand48() % 32)};
        uint64_t value;
        assert_true(!evaluate(4, operations, count, &value) || value <= UINT32_MAX);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_follow_the_standard),
        cmocka_unit_test(what_is_unknown_or_endless_has_no_value),
        cmocka_unit_test(random_expressions_end_within_their_word),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
