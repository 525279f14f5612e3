/* The parsers of /proc's text, and the reasons given when it is closed to us. */
#include "hstack/base/cleanup.h"
#include "hstack/os/maps_text.h"
#include "hstack/os/permission.h"
#include "mutate.h"

#include <setjmp.h>

#include <cmocka.h>

enum { ROUNDS = 20000 };

static const char stat_text[] = "41 (a) Z 1 (b\n)) S 7 41 41 0 -1 4194368 120 0 3 0 55 9 0 0 20 0 4 0 8800 1 "
                                "2 3 4 5 6 0 0 0 0 0 0 1 0 0 -1 5 0 0\n";
static const char syscall_text[] = "202 0x10 0x80 0x2 0x0 0x0 0xffffffffffffffff 0x7ffc10 0x7f00ab\n";
static const char maps_text[] = "00400000-00401000 r-xp 00001000 fe:01 77     /opt/my app (1)/run (deleted)\n"
                                "7f0000000000-7f0000021000 rw-p 00000000 00:00 0 \n"
                                "ffffffffff600000-ffffffffff601000 --xp 00000000 00:00 0   [vsyscall]\n";

static void a_name_may_hold_parentheses_and_newlines(void **state)
{
    (void)state;
    struct task_stat stat;
    assert_true(procfs_parse_stat(stat_text, &stat));
    assert_string_equal(stat.name, "a) Z 1 (b\n)");
    assert_true(stat.state == 'S' && stat.parent == 7 && stat.minor_faults == 120 && stat.major_faults == 3);
    assert_true(stat.user_ticks == 55 && stat.system_ticks == 9 && stat.start_ticks == 8800 && stat.cpu == 5);
    assert_true(stat.forked_without_exec && !stat.is_kernel_thread);
}

static void the_syscall_file_has_three_forms(void **state)
{
    (void)state;
    struct task_syscall syscall;
    assert_true(procfs_parse_syscall("running\n", &syscall) && syscall.running);
    assert_true(procfs_parse_syscall("-1 0x7ffc10 0x401000\n", &syscall) && !syscall.call.active &&
                syscall.pc == 0x401000);
    assert_true(procfs_parse_syscall(syscall_text, &syscall) && syscall.call.active &&
                syscall.call.number == 202);
    assert_true(syscall.call.arguments[5] == UINT64_MAX && syscall.sp == 0x7ffc10 && syscall.pc == 0x7f00ab);
    assert_false(procfs_parse_syscall("202 0x10\n", &syscall));
}

static void a_path_keeps_its_spaces_and_loses_its_mark(void **state)
{
    (void)state;
    AUTO_FREE char *text = xstrdup(maps_text);
    struct maps maps = {0};
    maps_parse(text, &maps);
    const struct mapping *program = maps_find(&maps, 0x400fff);
    assert_int_equal(maps.list.count, 3);
    assert_string_equal(program->path, "/opt/my app (1)/run");
    assert_true(program->deleted && program->executable && program->offset == 0x1000 && program->inode == 77);
    assert_string_equal(maps.list.items[1].path, "");
    assert_null(maps_find(&maps, 0x401000));
    maps_free(&maps);
}

static void assert_in_order(const struct maps *maps)
{
    for (size_t i = 0; i < maps->list.count; i++)
        assert_true(maps->list.items[i].start < maps->list.items[i].end &&
                    (i == 0 || maps->list.items[i - 1].end <= maps->list.items[i].start));
}

static void damaged_text_gives_well_formed_results_or_none(void **state)
{
    (void)state;
    srand48(1);
    for (int round = 0; round < ROUNDS; round++) {
        AUTO_FREE char *stat_line = mutated_text(stat_text);
        AUTO_FREE char *syscall_line = mutated_text(syscall_text);
        AUTO_FREE char *maps_lines = mutated_text(maps_text);
        struct task_stat stat;
        struct task_syscall syscall;
        struct maps maps = {0};
        assert_true(!procfs_parse_stat(stat_line, &stat) || strlen(stat.name) < sizeof stat.name);
        assert_true(!procfs_parse_syscall(syscall_line, &syscall) || !syscall.running);
        maps_parse(maps_lines, &maps);
        assert_in_order(&maps);
        maps_free(&maps);
    }
}

static void a_new_mapping_replaces_what_it_overlaps(void **state)
{
    (void)state;
    enum { PAGES = 40 };
    uint64_t offsets[PAGES] = {0};
    struct maps maps = {0};
    srand48(2);
    for (uint64_t round = 1; round < 2000; round++) {
        uint64_t start = (uint64_t)lrand48() % PAGES, length = 1 + (uint64_t)lrand48() % 8,
                 end = MIN(start + length, PAGES);
        maps_insert(&maps, &(struct mapping){start, end, 100 * round});
        for (uint64_t page = start; page < end; page++)
            offsets[page] = 100 * round + page - start;
        assert_in_order(&maps);
        for (uint64_t page = 0; page < PAGES; page++) {
            const struct mapping *mapping = maps_find(&maps, page);
            assert_int_equal(mapping ? mapping->offset + page - mapping->start : 0, offsets[page]);
        }
    }
    maps_free(&maps);
}

static void assert_explained(struct access_facts facts, const char *words)
{
    facts.exists = true;
    AUTO_FREE char *reason = permission_explain(&facts);
    if (!strstr(reason, words))
        fail_msg("\"%s\" lacks \"%s\"", reason, words);
}

static void each_permission_error_names_its_cause(void **state)
{
    (void)state;
    assert_explained((struct access_facts){.is_dumpable = true, .owner = 7, .own_uid = 7, .yama_scope = 1},
                     "ptrace_scope is 1. Run with sudo, or start it with");
    assert_explained((struct access_facts){.is_dumpable = true, .owner = 7, .own_uid = 7, .yama_scope = 2},
                     "ptrace_scope is 2. Run with sudo.");
    assert_explained((struct access_facts){.may_trace_all = true, .yama_scope = 3}, "until the next boot");
    assert_explained((struct access_facts){.is_dumpable = true, .yama_scope = 1}, "--cap-add SYS_PTRACE");
    assert_explained((struct access_facts){.owner = 0, .own_uid = 7, .yama_scope = 1}, "belongs to root");
    assert_explained((struct access_facts){.owner = 7, .own_uid = 7}, "not dumpable");
    assert_explained(
        (struct access_facts){.is_dumpable = true, .owner = 7, .own_uid = 7, .is_filtered = true}, "seccomp");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_may_hold_parentheses_and_newlines),
        cmocka_unit_test(the_syscall_file_has_three_forms),
        cmocka_unit_test(a_path_keeps_its_spaces_and_loses_its_mark),
        cmocka_unit_test(damaged_text_gives_well_formed_results_or_none),
        cmocka_unit_test(a_new_mapping_replaces_what_it_overlaps),
        cmocka_unit_test(each_permission_error_names_its_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
