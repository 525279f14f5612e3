/* MIN and MAX, whose arguments may be reads of a file, a clock or the target's memory. */
#include "hstack/base/memory.h"

#include <setjmp.h>

#include <cmocka.h>

static int next(int *count)
{
    return ++*count;
}

static void each_argument_is_evaluated_once(void **state)
{
    (void)state;
    int count = 0;
    assert_int_equal(MAX(next(&count), 0), 1);
    assert_int_equal(MIN(9, next(&count)), 2);
    assert_int_equal(MIN(MAX(0, next(&count)), 9), 3);
    assert_int_equal(count, 3);
}

static void the_result_has_the_wider_type(void **state)
{
    (void)state;
    assert_int_equal(MAX(1, UINT64_MAX), UINT64_MAX);
    assert_true(MIN(1, 0.5) == 0.5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_argument_is_evaluated_once),
        cmocka_unit_test(the_result_has_the_wider_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
