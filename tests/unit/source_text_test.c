/* Tests how source files are found, decoded and split into lines. */
#include "made_profile.h"

#include <fcntl.h>
#include <ftw.h>
#include <sys/stat.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

struct fixture {
    char folder[32];
    struct target_root root;
    struct module module;
    struct source_options options;
    struct source_cache *cache;
};

static int set_up(void **state)
{
    struct fixture *fixture = *state =
        NEW(struct fixture, .folder = "/tmp/hstack-source-XXXXXX", .root = {-1, geteuid(), getegid()});
    fixture->module.root = &fixture->root;
    umask(022);
    return !mkdtemp(fixture->folder) || chmod(fixture->folder, 0755) || chdir(fixture->folder);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    return remove(path);
}

static int tear_down(void **state)
{
    AUTO_FREE struct fixture *fixture = *state;
    source_cache_free(fixture->cache);
    VECTOR_FREE(&fixture->options.folders);
    return nftw(fixture->folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void save(const char *path, const char *bytes, size_t size)
{
    AUTO_CLOSE int fd = creat(path, 0644);
    assert_int_equal(write(fd, bytes, size), size);
}

#define SAVE(path, literal) save(path, literal, sizeof(literal) - 1)

static const struct source_file *load(struct fixture *fixture, const char *path)
{
    source_cache_free(fixture->cache);
    fixture->cache = source_cache_new(&fixture->options);
    return source_cache_file(fixture->cache, &fixture->module, &(struct location){.path = text_intern(path)});
}

static void assert_lines(const struct source_file *file, const char *first, const char *second)
{
    assert_int_equal(file->lines.count, 2);
    assert_string_equal(source_file_line(file, 1), first);
    assert_string_equal(source_file_line(file, 2), second);
    assert_null(source_file_line(file, 0));
    assert_null(source_file_line(file, 3));
}

static void lines_end_where_their_compiler_ends_them(void **state)
{
    SAVE("a.c", "\xef\xbb\xbfone\r\ntwo\r\n");
    assert_lines(load(*state, "a.c"), "one", "two");
    SAVE("a.c", "one\rtwo");
    assert_lines(load(*state, "a.c"), "one", "two");
    SAVE("a.go", "o\rne\r\ntwo\n");
    assert_lines(load(*state, "a.go"), "o\\x0dne", "two");
}

static void other_encodings_and_tabs_keep_their_lines(void **state)
{
    SAVE("a.c", "caf\xe9\0\033\n\té\tx\n");
    assert_lines(load(*state, "a.c"), "caf\\xe9 \\x1b", "        é       x");
    SAVE("a.c", "\xff\xfe\xe9\0\r\0\n\0x\0");
    assert_lines(load(*state, "a.c"), "é", "x");
}

static void random_bytes_give_one_harmless_line_for_each_line_end(void **state)
{
    unsigned short seed[3] = {7, 8, 9};
    for (int round = 0; round < 200; round++) {
        char bytes[64];
        size_t ends = 0;
        for (size_t i = 0; i < sizeof bytes; i++) {
            bytes[i] = i + 1 < sizeof bytes ? "\r\n\t\0\033a\xc3\xa9"[nrand48(seed) % 8] : '\n';
            ends += bytes[i] == '\r' || (bytes[i] == '\n' && (i == 0 || bytes[i - 1] != '\r'));
        }
        save("a.c", bytes, sizeof bytes);
        const struct source_file *file = load(*state, "a.c");
        assert_int_equal(file->lines.count, ends);
        VECTOR_FOR_EACH (line, &file->lines)
            assert_null(strpbrk(*line, "\r\n\t\033"));
    }
}

static void what_is_no_source_file_is_missing(void **state)
{
    assert_int_equal(mkfifo("fifo.c", 0644), 0);
    SAVE("huge.c", "x\n");
    assert_int_equal(truncate("huge.c", (off_t)1 << 32), 0);
    static const char *const paths[] = {"absent.c",           "fifo.c", "huge.c", ".", "/dev/zero",
                                        "/proc/self/environ", NULL};
    for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
        assert_int_equal(load(*state, paths[i])->status, SOURCE_MISSING);
}

static void source_changed_after_the_build_is_marked(void **state)
{
    struct fixture *fixture = *state;
    SAVE("a.c", "x\n");
    fixture->module.modified_at = clock_read(CLOCK_REALTIME);
    assert_int_equal(load(fixture, "a.c")->status, SOURCE_FOUND);
    fixture->module.modified_at -= 60 * SECOND;
    assert_int_equal(load(fixture, "a.c")->status, SOURCE_NEWER);
}

static void a_source_folder_is_searched_by_the_longest_end_of_the_path(void **state)
{
    struct fixture *fixture = *state;
    assert_int_equal(mkdir("net", 0755), 0);
    SAVE("util.c", "top\n\n");
    SAVE("net/util.c", "net\n\n");
    VECTOR_PUSH(&fixture->options.folders, fixture->folder);
    assert_lines(load(fixture, "/gone/obj/../net/util.c"), "net", "");
    assert_lines(load(fixture, "/gone/util.c"), "top", "");
    fixture->module.is_system = true;
    assert_int_equal(load(fixture, "./misc/util.c")->status, SOURCE_MISSING);
}

static void the_paths_of_reproducible_builds_start_at_the_working_folder(void **state)
{
    assert_int_equal(mkdir("app", 0755), 0);
    SAVE("main.c", "top\n\n");
    SAVE("app/main.c", "app\n\n");
    assert_lines(load(*state, "/proc/self/cwd/app/main.c"), "app", "");
    assert_lines(load(*state, "./app/main.c"), "app", "");
    assert_int_equal(load(*state, "/proc/self/cwd/lib/main.c")->status, SOURCE_MISSING);
}

static void a_file_that_the_targets_user_cannot_read_is_shown_only_inside_a_source_folder(void **state)
{
    if (geteuid() != 0) {
        print_message("needs root\n");
        skip();
    }
    struct fixture *fixture = *state;
    fixture->root.uid = fixture->root.gid = 65534;
    SAVE("secret", "x\n");
    assert_int_equal(load(fixture, "secret")->status, SOURCE_FOUND);
    assert_int_equal(chmod("secret", 0600) || mkdir("src", 0755) || symlink("../secret", "src/link.c"), 0);
    assert_int_equal(load(fixture, "secret")->status, SOURCE_MISSING);
    VECTOR_PUSH(&fixture->options.folders, "src");
    assert_int_equal(load(fixture, "../secret")->status, SOURCE_MISSING);
    assert_int_equal(load(fixture, "link.c")->status, SOURCE_MISSING);
    VECTOR_PUSH(&fixture->options.folders, ".");
    assert_int_equal(load(fixture, "secret")->status, SOURCE_FOUND);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(lines_end_where_their_compiler_ends_them),
        TEST(other_encodings_and_tabs_keep_their_lines),
        TEST(random_bytes_give_one_harmless_line_for_each_line_end),
        TEST(what_is_no_source_file_is_missing),
        TEST(source_changed_after_the_build_is_marked),
        TEST(a_source_folder_is_searched_by_the_longest_end_of_the_path),
        TEST(the_paths_of_reproducible_builds_start_at_the_working_folder),
        TEST(a_file_that_the_targets_user_cannot_read_is_shown_only_inside_a_source_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
