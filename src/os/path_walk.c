/* Opens a path one name at a time, so that the kernel never follows a link for us. */
#include "path_walk.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/vector.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <sys/fsuid.h>
#include <sys/stat.h>

enum { MOST_LINKS = 40 }; /* the kernel's MAXSYMLINKS */

struct path_walker {
    int root;
    /* The folders on the way here. ".." goes back to one of them, as a folder can be moved meanwhile. */
    VECTOR(int) opened;
    char *text, *rest;
    unsigned links;
};

static bool fail(int code)
{
    errno = code;
    return false;
}

static int current(const struct path_walker *walker)
{
    return walker->opened.count ? walker->opened.items[walker->opened.count - 1] : walker->root;
}

static void go_back_to(struct path_walker *walker, size_t depth)
{
    while (walker->opened.count > depth)
        close(walker->opened.items[--walker->opened.count]);
}

static bool enter(struct path_walker *walker, const char *name)
{
    int fd = openat(current(walker), name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (fd >= 0)
        VECTOR_PUSH(&walker->opened, fd);
    return fd >= 0;
}

/* Puts `path` before what is left to walk. */
static bool prepend(struct path_walker *walker, const char *path)
{
    char *before = walker->text;
    walker->rest = walker->text = walker->rest ? text_format("%s/%s", path, walker->rest) : xstrdup(path);
    free(before);
    if (*path != '/')
        return *path || fail(ENOENT);
    go_back_to(walker, 0);
    return walker->root != AT_FDCWD || enter(walker, "/");
}

/* The rule of fs.protected_symlinks: in a folder such as /tmp, a stranger's link is not followed. */
static bool is_protected(int folder, const struct stat *link)
{
    struct stat status;
    return fstatat(folder, "", &status, AT_EMPTY_PATH) ||
           (status.st_mode & S_ISVTX && status.st_mode & S_IWOTH && link->st_uid != status.st_uid &&
            link->st_uid != (uid_t)setfsuid(-1));
}

static bool follow_link(struct path_walker *walker, const struct stat *link)
{
    char target[PATH_MAX] = "";
    if (++walker->links > MOST_LINKS)
        return fail(ELOOP);
    if (readlinkat(current(walker), "", target, sizeof target - 1) < 0)
        return false;
    go_back_to(walker, walker->opened.count - 1);
    return !walker->rest && is_protected(current(walker), link) ? fail(EACCES) : prepend(walker, target);
}

static bool step(struct path_walker *walker, const char *name)
{
    struct stat status;
    if (!*name || strcmp(name, ".") == 0)
        return true;
    if (strcmp(name, "..") == 0 && walker->root != AT_FDCWD) {
        go_back_to(walker, walker->opened.count ? walker->opened.count - 1 : 0);
        return true;
    }
    if (!enter(walker, name) || fstat(current(walker), &status))
        return false;
    if (S_ISLNK(status.st_mode))
        return follow_link(walker, &status);
    return S_ISDIR(status.st_mode) || !walker->rest || fail(ENOTDIR);
}

int path_walk(int root, const char *path)
{
    struct path_walker walker = {.root = root};
    bool is_found = strlen(path) < PATH_MAX ? prepend(&walker, path) : fail(ENAMETOOLONG);
    while (is_found && walker.rest)
        is_found = step(&walker, strsep(&walker.rest, "/"));
    is_found = is_found && (walker.opened.count || enter(&walker, "."));
    int fd = is_found ? walker.opened.items[--walker.opened.count] : -1, code = errno;
    go_back_to(&walker, 0);
    VECTOR_FREE(&walker.opened);
    free(walker.text);
    errno = code;
    return fd;
}
