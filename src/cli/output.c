/* Writes the output to a temporary file, and renames that once it is complete. */
#include "output.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio_ext.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

enum { BUFFER_SIZE = 64 << 10, MOST_LINKS = 40 };

static struct error *failure(const struct output *output)
{
    return error_from_errno("cannot write %s", output->name ? output->name : "the output");
}

static void discard(struct output *output)
{
    if (output->temporary)
        unlink(output->temporary);
    free(TAKE(output->temporary));
    guard_close(&output->reader);
    output->reader = -1;
}

/* Gives the new file the earlier one's owner and mode. False if it would still not be a full replacement. */
static bool take_attributes(int fd, const struct output *output)
{
    const char *path = output->path;
    struct stat earlier;
    /* A file that has appeared during the run may be anybody's. */
    if (!output->existed || stat(path, &earlier)) {
        mode_t mask = umask(0);
        umask(mask);
        fchmod(fd, DEFFILEMODE & ~mask);
        return true;
    }
    bool has_owner = fchown(fd, earlier.st_uid, earlier.st_gid) == 0;
    /* With an ACL, the group's bits are its mask, and would give the file's group more than it had. */
    bool has_acl = getxattr(path, "system.posix_acl_access", NULL, 0) > 0;
    fchmod(fd, earlier.st_mode & (has_acl ? S_IRWXU : ACCESSPERMS));
    return has_owner && !has_acl && earlier.st_nlink == 1;
}

struct error *output_begin(struct output *output)
{
    if (output->stream)
        return NULL;
    AUTO_FREE char *temporary =
        text_format("%.*s.hstack-XXXXXX", (int)(basename(output->path) - output->path), output->path);
    int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return failure(output);
    output->keeps_inode = !take_attributes(fd, output);
    output->temporary = TAKE(temporary);
    output->reader = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    output->stream = fdopen(fd, "w");
    return NULL;
}

static char *folder_of(const char *path)
{
    return text_format("%.*s.", (int)(basename(path) - path), path);
}

/* /dev/stdout and its like lead there, to a file that the shell has open. */
static bool is_in_proc(const char *path)
{
    AUTO_FREE char *folder = folder_of(path);
    struct statfs system;
    return statfs(folder, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/* The rule of fs.protected_symlinks, which readlink does not apply. */
static bool may_follow(const char *link)
{
    AUTO_FREE char *folder = folder_of(link);
    struct stat parent, own;
    if (stat(folder, &parent) || lstat(link, &own))
        return false;
    bool is_shared = parent.st_mode & S_ISVTX && parent.st_mode & S_IWOTH;
    return !is_shared || own.st_uid == geteuid() || own.st_uid == parent.st_uid;
}

/* Unlike realpath, this follows a link to a file that does not exist yet. */
static char *follow_links(const char *name)
{
    char *path = xstrdup(name), target[PATH_MAX];
    for (int links = 0; links < MOST_LINKS; links++) {
        ssize_t length = readlink(path, target, sizeof target);
        if (length <= 0 || is_in_proc(path) || !may_follow(path))
            break;
        AUTO_FREE char *link = path;
        int folder_length = target[0] == '/' ? 0 : (int)(basename(link) - link);
        path = text_format("%.*s%.*s", folder_length, link, (int)length, target);
    }
    return path;
}

static struct error *check_file(struct output *output)
{
    /* O_CREAT applies fs.protected_regular, which refuses a file that another user has put in /tmp. */
    AUTO_CLOSE int earlier =
        output->existed ? open(output->path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, DEFFILEMODE) : -1;
    if (output->existed && earlier < 0)
        return failure(output);
    struct error *error = output_begin(output);
    if (!error)
        fclose(TAKE(output->stream));
    discard(output);
    return error;
}

struct error *output_open(struct output *output, const char *name, FILE *standard)
{
    static char buffer[BUFFER_SIZE];
    *output = (struct output){name, name ? NULL : standard, .reader = -1};
    if (!name) {
        if (standard == stdout)
            setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
        __fsetlocking(standard, FSETLOCKING_BYCALLER);
        return NULL;
    }
    struct stat status;
    output->existed = stat(name, &status) == 0;
    if (!output->existed && (errno != ENOENT || !*basename(name)))
        return failure(output);
    output->path = follow_links(name);
    if (!output->existed || (S_ISREG(status.st_mode) && !is_in_proc(output->path)))
        return check_file(output);
    free(TAKE(output->path));
    output->stream = fopen(name, "ae");
    return output->stream ? NULL : failure(output);
}

/* The space is reserved first, so that a full disk leaves the earlier content as it was. */
static bool copy_into_place(const struct output *output)
{
    AUTO_CLOSE int to = open(output->path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW);
    struct stat status;
    if (to < 0 || fstat(output->reader, &status))
        return false;
    if (status.st_size && fallocate(to, FALLOC_FL_KEEP_SIZE, 0, status.st_size) && errno != EOPNOTSUPP)
        return false;
    for (off_t at = 0; at < status.st_size;)
        if (sendfile(to, output->reader, &at, (size_t)(status.st_size - at)) <= 0)
            return false;
    return ftruncate(to, status.st_size) == 0;
}

static struct error *move_into_place(struct output *output)
{
    if (!output->temporary)
        return NULL;
    if (!output->keeps_inode && rename(output->temporary, output->path) == 0) {
        free(TAKE(output->temporary));
        return NULL;
    }
    /* EBUSY: the file is a mount point, as with docker run -v. */
    return (output->keeps_inode || errno == EBUSY) && copy_into_place(output) ? NULL : failure(output);
}

struct error *output_publish(struct output *output)
{
    if (!output->temporary)
        return NULL;
    AUTO_FREE char *old = text_format("%s.old", output->path);
    if (rename(output->path, old) && errno != ENOENT)
        return error_from_errno("cannot keep the earlier %s as %s", output->name, old);
    output->keeps_inode = false;
    return move_into_place(output);
}

struct error *output_close(struct output *output, bool is_complete)
{
    struct error *error = NULL;
    FILE *stream = TAKE(output->stream);
    if (stream) {
        bool failed = fflush(stream) || ferror(stream);
        failed |= output->name && fclose(stream);
        error = !is_complete ? NULL : failed ? failure(output) : move_into_place(output);
    }
    discard(output);
    free(TAKE(output->path));
    return error;
}
