/* How much more is copied of a thread once a walk has run out. */
#include "hstack/arch/arch.h"
#include "hstack/capture/stack_copy.h"

#include <setjmp.h>

#include <cmocka.h>

enum { KIB = 1 << 10, MIB = 1 << 20, SP = 16 * MIB };

static const struct mapping heap = {.start = MIB, .end = 1024 * MIB, .path = ""};

static bool widen(struct stack_plan *plan, uint64_t frame, uint64_t missing)
{
    struct snapshot snapshot = {.arch = arch_native()};
    registers_set(&snapshot.registers, snapshot.arch->sp, SP);
    return stack_plan_widen(plan, &snapshot, &heap, frame, missing);
}

static void a_deep_stack_is_followed_further(void **state)
{
    (void)state;
    struct stack_plan plan = {0};
    assert_true(widen(&plan, SP + 63 * KIB, SP + 65 * KIB));
    assert_true(plan.reach > 65 * KIB && plan.others[0].end == 0);
    assert_false(widen(&plan, SP + 63 * KIB, SP + 65 * KIB));
}

static void the_gap_to_another_stack_in_the_same_mapping_is_not_copied(void **state)
{
    (void)state;
    struct stack_plan plan = {0};
    uint64_t other = SP + 8 * MIB;
    assert_true(widen(&plan, other, other + 8));
    assert_true(plan.others[0].start <= other && plan.others[0].end > other + 16);
    assert_in_range(stack_plan_size(&plan), 0, 256 * KIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_deep_stack_is_followed_further),
        cmocka_unit_test(the_gap_to_another_stack_in_the_same_mapping_is_not_copied),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
