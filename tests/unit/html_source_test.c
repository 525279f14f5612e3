/* Tests how the page finds the end of a function in its source. */
#include "../../src/view/html/source.h"

#include <setjmp.h>

#include <cmocka.h>

/* The function starts on line 1, which is also the result where its end is in doubt. */
#define END_OF(...) \
    ({ \
        char *lines[] = {__VA_ARGS__}; \
        struct source_file file = {.lines = {lines, ARRAY_SIZE(lines)}}; \
        struct function_extent extent = page_function_extent(&file, 1); \
        extent.is_end ? extent.limit : 1; \
    })

static void an_excerpt_runs_to_the_closing_brace(void **state __attribute__((unused)))
{
    assert_int_equal(END_OF("f()", "{", "    a;", "", "#if B", "out:", "#endif", "}", "g()"), 8);
    assert_int_equal(END_OF("f(int a,", "  int b) {", "    if (a) {", "    }", "}"), 5);
    assert_int_equal(END_OF("    f() {", "        a;", "    }", "}"), 3);
}

static void an_excerpt_never_takes_in_what_follows_the_function(void **state __attribute__((unused)))
{
    assert_int_equal(END_OF("f() {", "    a;", "}", "#define SECRET", "}"), 3);
    assert_int_equal(END_OF("f() { a; }", "", "g() {", "}"), 1);
    assert_int_equal(END_OF("f()", "{ a; }", "#define SECRET", "}"), 2);
    assert_int_equal(END_OF("f() {", "    a('{');", "}", "g() {", "    a('}');", "}"), 1);
    assert_int_equal(END_OF("def f():", "    a", "def g():", "    secret", "}"), 1);
    assert_int_equal(END_OF("f() {", "    a; }", "#define SECRET", "    g() {", "}"), 1);
    assert_int_equal(END_OF("f() {", "    a;", "    b;"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_excerpt_runs_to_the_closing_brace),
        cmocka_unit_test(an_excerpt_never_takes_in_what_follows_the_function),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
