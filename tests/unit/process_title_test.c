/* Titles and command lines: which is which, and where each is shown. */
#include "hstack/analysis/process_label.h"
#include "hstack/base/text.h"
#include "hstack/os/process_title.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define PARSE(process, content) process_title_parse(process, content, sizeof(content) - 1)
#define ASSERT_TITLE(program, content, wanted) \
    do { \
        struct process process = {.name = (program)}; \
        PARSE(&process, content); \
        assert_string_equal(process.title ? process.title : "(none)", wanted); \
    } while (0)

static void a_title_is_one_string_that_is_not_the_program_and_ends_at_an_option(void **state)
{
    (void)state;
    ASSERT_TITLE("postgres", "postgres: shop orders [local] SELECT\0\0\0",
                 "postgres: shop orders [local] SELECT");
    ASSERT_TITLE("nginx", "nginx: worker process   \0", "nginx: worker process");
    ASSERT_TITLE("nginx", "nginx: master process /sbin/nginx -g secret", "nginx: master process /sbin/nginx");
    ASSERT_TITLE("redis-server", "/bin/redis-server *:6379\0", "redis-server *:6379");
    ASSERT_TITLE("chrome", "/opt/chrome --token=secret\0", "(none)");
    ASSERT_TITLE("mysql", "mysql\0secret\0", "(none)");
    ASSERT_TITLE("mysql", "a title\0\0secret\0", "(none)");
    ASSERT_TITLE("run", "/opt/My App/run\0", "(none)");
    ASSERT_TITLE("a-name-of-20-le", "/bin/a-name-of-20-letters\0", "(none)");
    ASSERT_TITLE("empty", "\0", "(none)");
}

static void a_command_line_is_shown_only_where_it_tells_processes_apart(void **state)
{
    (void)state;
    struct profile *profile = profile_new();
    struct process *first = profile_add_process(profile, 1, "python3"),
                   *second = profile_add_process(profile, 2, "python3");
    struct process *other = profile_add_process(profile, 3, "mysql");
    PARSE(first, "/bin/python3\0a.py\0");
    PARSE(second, "/bin/python3\0a.py\0");
    PARSE(other, "mysql\0-psecret\0");
    assert_string_equal(process_label(profile, first), "python3");
    assert_string_equal(process_label(profile, other), "mysql");

    PARSE(second, "python3\0aéééééééééééééééééééééééééééééééééééééééé\0b.py\0");
    assert_string_equal(process_label(profile, first), "python3 a.py");
    assert_string_equal(process_label(profile, second), "python3 aéééééééééé…éééééééééééé b.py");
    assert_string_equal(thread_label(profile, profile_add_thread(profile, first, 1, "python3")),
                        "python3 a.py");
    assert_string_equal(thread_label(profile, profile_add_thread(profile, first, 4, "worker")), "worker");
    profile_free(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_title_is_one_string_that_is_not_the_program_and_ends_at_an_option),
        cmocka_unit_test(a_command_line_is_shown_only_where_it_tells_processes_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
