/* The walk that stands in for openat2 finds the same files as the kernel does, in random trees of links. */
#include "../../src/os/path_walk.h"

#include "hstack/base/cleanup.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <linux/openat2.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <cmocka.h>

enum { TREES = 20, PATHS = 300, LONGEST = 64 };

static const char *random_path(char path[LONGEST])
{
    static const char *const names[] = {"a", "a", "b", "file", "x", "y", "..", "..", ".", "", "tmp"};
    char *end = stpcpy(path, lrand48() % 3 ? "" : "/");
    for (long count = 1 + lrand48() % 4; count > 0; count--)
        end = stpcpy(stpcpy(end, names[(size_t)lrand48() % (sizeof names / sizeof *names)]),
                     count > 1 ? "/" : "");
    return path;
}

static void make_tree(int folder, int depth)
{
    char path[LONGEST];
    close(openat(folder, "file", O_CREAT | O_WRONLY, 0600));
    for (const char *link = "x\0y\0"; *link; link += 2)
        assert_true(!*random_path(path) || symlinkat(path, folder, link) == 0);
    for (const char *name = "a\0b\0"; depth && *name; name += 2) {
        assert_int_equal(mkdirat(folder, name, 0700), 0);
        AUTO_CLOSE int below = openat(folder, name, O_PATH);
        make_tree(below, depth - 1);
    }
}

/* The inode, or the negated errno. */
static int64_t outcome(int result)
{
    AUTO_CLOSE int fd = result;
    struct stat status;
    return fd < 0 || fstat(fd, &status) ? -errno : (int64_t)status.st_ino;
}

static int64_t kernel_outcome(int root, const char *path)
{
    struct open_how how = {.flags = O_PATH, .resolve = root == AT_FDCWD ? 0 : RESOLVE_IN_ROOT};
    int64_t result;
    while ((result = outcome((int)syscall(SYS_openat2, root, path, &how, sizeof how))) == -EAGAIN)
        continue;
    return result;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void it_agrees_with_openat2(void **state)
{
    (void)state;
    if (kernel_outcome(AT_FDCWD, "/") < 0)
        skip();
    srand48(1);
    int found = 0;
    for (int tree = 0; tree < TREES; tree++) {
        char folder[] = "/tmp/path_walk.XXXXXX", path[LONGEST];
        assert_non_null(mkdtemp(folder));
        AUTO_CLOSE int root = open(folder, O_PATH);
        make_tree(root, 2);
        assert_int_equal(chdir(folder), 0);
        for (int i = 0; i < PATHS; i++) {
            int start = i % 4 ? root : AT_FDCWD;
            int64_t wanted = kernel_outcome(start, random_path(path));
            if (outcome(path_walk(start, path)) != wanted)
                fail_msg("%s in %s", path, folder);
            found += wanted > 0;
        }
        nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    }
    assert_true(found > TREES * PATHS / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_agrees_with_openat2)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
