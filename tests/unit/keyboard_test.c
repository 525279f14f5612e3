/* The keys of --top, as each kind of terminal sends them. */
#include "../../src/view/top/keyboard.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

/* The keys end with NO_KEY. */
static void assert_keys(const char *bytes, const int *keys)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], bytes, strlen(bytes)), strlen(bytes));
    do
        assert_int_equal(keyboard_read(ends[0]), *keys);
    while (*keys++ != NO_KEY);
    close(ends[1]);
    assert_int_equal(keyboard_read(ends[0]), HUNG_UP);
    close(ends[0]);
}

#define ASSERT_KEYS(bytes, ...) assert_keys(bytes, (const int[]){__VA_ARGS__, NO_KEY})

static void each_terminals_sequences_are_known(void **state)
{
    (void)state;
    ASSERT_KEYS("\033[A\033OB\033[1;5C\033[D", UP, DOWN, OPEN, BACK);
    ASSERT_KEYS("\033[H\033OH\033[1~\033[7~", FIRST, FIRST, FIRST, FIRST);
    ASSERT_KEYS("\033[F\033OF\033[4~\033[8~", LAST, LAST, LAST, LAST);
    ASSERT_KEYS("\033[5~\033[6~\n\177jkq\033", PAGE_UP, PAGE_DOWN, OPEN, BACK, DOWN, UP, 'q', BACK);
}

static void no_part_of_an_unknown_sequence_is_taken_for_a_key(void **state)
{
    (void)state;
    ASSERT_KEYS("\033[15~\033Oq\033[[A\033[<0;11111111111111111111111111;1ps", 0, 0, 0, 0, 's');
    ASSERT_KEYS("\033[", 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_terminals_sequences_are_known),
        cmocka_unit_test(no_part_of_an_unknown_sequence_is_taken_for_a_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
