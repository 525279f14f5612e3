/* The readers of the two text files that list symbols: a perf map, and kallsyms. */
#include "hstack/base/cleanup.h"
#include "hstack/model/profile.h"
#include "hstack/symbolize/generated_code.h"
#include "hstack/symbolize/kallsyms.h"

#include <fcntl.h>
#include <setjmp.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cmocka.h>

struct fixture {
    struct module module;
    char path[32];
    FILE *map;
};

static int set_up(void **state)
{
    struct fixture *fixture = *state =
        NEW(struct fixture, .module = {.kind = MODULE_ANONYMOUS, .pid = getpid()});
    snprintf(fixture->path, sizeof fixture->path, "/tmp/perf-%d.map", getpid());
    unlink(fixture->path);
    fixture->map = fopen(fixture->path, "ax");
    return !fixture->map || setvbuf(fixture->map, NULL, _IONBF, 0);
}

static int tear_down(void **state)
{
    AUTO_FREE struct fixture *fixture = *state;
    generated_code_free(fixture->module.generated);
    kallsyms_free(fixture->module.kallsyms);
    return fclose(fixture->map) || unlink(fixture->path);
}

static const char *find(struct module *module, uint64_t address, uint64_t *start)
{
    return (module->kind == MODULE_KERNEL ? kallsyms_find : generated_code_name)(module, address, start);
}

static const char *name_at(struct fixture *fixture, uint64_t address)
{
    uint64_t start;
    return find(&fixture->module, address, &start) ?: "none";
}

static void a_map_is_read_as_runtimes_write_it(void **state)
{
    struct fixture *fixture = *state;
    fputs("\xef\xbb\xbf"
          "1000 10 JS:*parse /srv/a b.js:1:2\r\n\n0x2000 0x10  padded \n3000\t1A\ttabs\n4000 10 last",
          fixture->map);
    assert_string_equal(name_at(fixture, 0x100f), "JS:*parse_/srv/a_b.js:1:2");
    assert_string_equal(name_at(fixture, 0x1010), "none");
    assert_string_equal(name_at(fixture, 0x2000), "padded");
    assert_string_equal(name_at(fixture, 0x3019), "tabs");
    assert_string_equal(name_at(fixture, 0x4000), "last");
    assert_null(fixture->module.problem);
}

static void malformed_lines_are_left_out_and_reported(void **state)
{
    struct fixture *fixture = *state;
    fputs("1000 10\n1000 -1 negative\n1000 ffffffffffffffff wraps\n1000 1z odd\n2000 10 good\n",
          fixture->map);
    assert_string_equal(name_at(fixture, 0x1000), "none");
    assert_string_equal(name_at(fixture, 0x2000), "good");
    assert_non_null(strstr(fixture->module.problem, "START SIZE NAME"));
}

static void a_truncated_map_is_read_from_its_start(void **state)
{
    struct fixture *fixture = *state;
    fputs("1000 10 a_long_first_name\n", fixture->map);
    assert_string_equal(name_at(fixture, 0x1000), "a_long_first_name");
    assert_int_equal(truncate(fixture->path, 0), 0);
    fputs("2000 10 second\n", fixture->map);
    assert_string_equal(name_at(fixture, 0x1000), "none");
    assert_string_equal(name_at(fixture, 0x2000), "second");
}

static void a_map_that_was_written_anew_is_read_from_its_start(void **state)
{
    struct fixture *fixture = *state;
    fputs("1000 10 first\n", fixture->map);
    assert_string_equal(name_at(fixture, 0x1000), "first");
    assert_int_equal(truncate(fixture->path, 0), 0);
    fputs("2000 10 a_longer_second_name\n", fixture->map);
    assert_string_equal(name_at(fixture, 0x2000), "a_longer_second_name");
    assert_string_equal(name_at(fixture, 0x1000), "none");
}

static void another_users_map_is_not_used(void **state)
{
    struct fixture *fixture = *state;
    fputs("1000 10 planted\n", fixture->map);
    if (chown(fixture->path, 4711, 4711)) {
        print_message("# only root can give a file away\n");
        skip();
    }
    assert_string_equal(name_at(fixture, 0x1000), "none");
    assert_non_null(strstr(fixture->module.problem, "another user"));
}

static void a_fifo_in_its_place_is_not_opened(void **state)
{
    struct fixture *fixture = *state;
    assert_int_equal(unlink(fixture->path) || mkfifo(fixture->path, 0600), 0);
    assert_string_equal(name_at(fixture, 0x1000), "none");
    assert_non_null(strstr(fixture->module.problem, "not a regular file"));
}

/* Each line is written in two parts, with a read in between. An array holds the right name of each address.
 */
static void the_latest_entry_wins_however_the_map_grows(void **state)
{
    enum { SPACE = 600, LONGEST = 80 };
    struct fixture *fixture = *state;
    long expected[SPACE + LONGEST] = {0}, earlier[SPACE + LONGEST] = {0};
    srandom(1);
    for (long entry = 1; entry <= 1500; entry++) {
        long start = random() % SPACE, size = random() % (entry % 8 ? 8 : LONGEST);
        AUTO_FREE char *line = text_format("%lx %lx %ld\n", start, size, entry);
        int cut = (int)(random() % strlen(line));
        fprintf(fixture->map, "%.*s", cut, line);
        name_at(fixture, start);
        fputs(line + cut, fixture->map);
        for (long address = start; address < start + size; address++) {
            earlier[address] = expected[address];
            expected[address] = entry;
        }
        for (size_t address = 0; entry % 100 == 0 && address < ARRAY_SIZE(expected); address++) {
            char *rest;
            assert_int_equal(strtol(name_at(fixture, address), &rest, 10), expected[address]);
            assert_int_equal(*rest == '|' ? strtol(rest + 1, NULL, 10) : 0, earlier[address]);
        }
    }
}

static void use_kallsyms(struct fixture *fixture, const char *text, size_t size, int64_t shift)
{
    int fd = memfd_create("kallsyms", 0);
    assert_int_equal(pwrite(fd, text, size, 0), size);
    fixture->module.kind = MODULE_KERNEL;
    kallsyms_use_file(&fixture->module, fd, shift);
}

static void a_kernel_function_ends_at_the_next_symbol(void **state)
{
    static const char list[] = "ffffffffc0000000 t nf_hook\t[nf_tables]\n"
                               "ffffffff81000000 t __do_read\nffffffff81000000 T read\n"
                               "ffffffff81000040 T _etext\nffffffff81000080 D jiffies\n";
    use_kallsyms(*state, list, strlen(list), 0x100);
    assert_string_equal(name_at(*state, 0xffffffff8100013f), "read");
    assert_string_equal(name_at(*state, 0xffffffff81000140), "none");
    assert_string_equal(name_at(*state, 0xffffffff81000180), "none");
    assert_string_equal(name_at(*state, 0xffffffffc0000110), "nf_hook");
    assert_string_equal(name_at(*state, 0xffffffffd0000000), "none");
}

static void hidden_kernel_addresses_name_nothing(void **state)
{
    static const char list[] = "0000000000000000 T read\n0000000000000000 T write\n";
    struct fixture *fixture = *state;
    use_kallsyms(fixture, list, strlen(list), 0);
    assert_string_equal(name_at(fixture, 0), "none");
    assert_non_null(strstr(fixture->module.problem, "kptr_restrict"));
}

static void noise_gives_only_names_that_start_below_the_address(void **state)
{
    static const char letters[] = "0123f  \t\n\r\0xT-\xff";
    struct fixture *fixture = *state;
    size_t named = 0;
    srandom(2);
    for (int round = 0; round < 400; round++) {
        char noise[200];
        for (size_t i = 0; i < sizeof noise; i++)
            noise[i] = letters[random() % (sizeof letters - 1)];
        if (round < 200)
            fwrite(noise, 1, sizeof noise, fixture->map);
        else
            use_kallsyms(fixture, noise, sizeof noise, 0);
        uint64_t address = random() % 0x400, start = 0;
        const char *name = find(&fixture->module, address, &start);
        assert_true(start <= address && !(name && (!name[0] || strchr(name, '\n'))));
        named += name != NULL;
    }
    assert_true(named > 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_map_is_read_as_runtimes_write_it),
        TEST(malformed_lines_are_left_out_and_reported),
        TEST(a_truncated_map_is_read_from_its_start),
        TEST(a_map_that_was_written_anew_is_read_from_its_start),
        TEST(another_users_map_is_not_used),
        TEST(a_fifo_in_its_place_is_not_opened),
        TEST(the_latest_entry_wins_however_the_map_grows),
        TEST(a_kernel_function_ends_at_the_next_symbol),
        TEST(hidden_kernel_addresses_name_nothing),
        TEST(noise_gives_only_names_that_start_below_the_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
