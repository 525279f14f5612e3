/* The target's text on its way out, and the user's on its way in. */
#include "../../src/cli/values.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/text.h"
#include "mutate.h"

#include <setjmp.h>

#include <cmocka.h>

static void assert_escaped(const char *text, const char *wanted)
{
    AUTO_FREE char *escaped = text_escape(text);
    assert_string_equal(escaped, wanted);
}

static void letters_stay_and_controls_are_escaped(void **state)
{
    (void)state;
    assert_escaped("földer Ω 漢 \\", "földer Ω 漢 \\");
    assert_escaped("a\n#0\t\033[2J\177", "a\\n#0\\t\\x1b[2J\\x7f");
    assert_escaped("half \xce", "half \\xce");
    assert_escaped("\xc2\x9b \xed\xa0\x80 \xc0\xaf", "\\xc2\\x9b \\xed\\xa0\\x80 \\xc0\\xaf");
}

static void any_text_escapes_to_one_line_that_needs_no_more(void **state)
{
    (void)state;
    srand48(1);
    for (int round = 0; round < 20000; round++) {
        AUTO_FREE char *text = mutated_text("wörker 漢字 😀 thread");
        AUTO_FREE char *escaped = text_escape(text);
        assert_escaped(escaped, escaped);
        for (const char *at = escaped; *at; at++)
            assert_true((unsigned char)*at >= ' ' && *at != 0x7f);
    }
}

static uint64_t time_of(const char *text)
{
    uint64_t time;
    struct error *error = parse_time(text, true, &time);
    time = error ? 0 : time;
    error_free(error);
    return time;
}

static void times_are_read_as_people_type_them(void **state)
{
    (void)state;
    assert_int_equal(time_of("500us"), 500 * MICROSECOND);
    assert_int_equal(time_of("500µs"), 500 * MICROSECOND);
    assert_int_equal(time_of(" 10 MS\r\n"), 10 * MILLISECOND);
    assert_int_equal(time_of(".5"), SECOND / 2);
    assert_int_equal(time_of("1.5s"), 1500 * MILLISECOND);
    assert_int_equal(time_of("2m"), 120 * SECOND);
    static const char *const wrong[] = {"",    "0",   "-1s",  "1,5s",  "1e3",
                                        "nan", "inf", "0x10", "1.2.3", "99999999999h"};
    for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
        assert_int_equal(time_of(wrong[i]), 0);
}

static void damaged_values_are_refused_or_in_range(void **state)
{
    (void)state;
    srand48(2);
    for (int round = 0; round < 20000; round++) {
        AUTO_FREE char *time = mutated_text("120.5ms");
        AUTO_FREE char *list = mutated_text("4081, 4090 4194303");
        AUTO_FREE char *keys = mutated_text("comm,dso,symbol,sym,line,pid,tid");
        AUTO_FREE pid_t *ids = NULL;
        size_t count;
        struct view_options view = {0};
        assert_true(time_of(time) <= SECOND * 3600 * 24 * 366);
        error_free(parse_ids(list, &ids, &count));
        for (size_t i = 0; i < count; i++)
            assert_true(ids[i] > 0);
        error_free(parse_sort_keys(keys, &view));
        assert_true(view.sort_count <= SORT_KEY_COUNT);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(letters_stay_and_controls_are_escaped),
        cmocka_unit_test(any_text_escapes_to_one_line_that_needs_no_more),
        cmocka_unit_test(times_are_read_as_people_type_them),
        cmocka_unit_test(damaged_values_are_refused_or_in_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
