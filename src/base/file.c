/* Opens and reads files, and keeps the budget of descriptors. */
#include "hstack/base/file.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

int file_reopen_regular(int path_fd)
{
    AUTO_CLOSE int guarded = path_fd;
    struct stat status;
    if (guarded < 0 || fstat(guarded, &status))
        return -1;
    if (!S_ISREG(status.st_mode)) {
        errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
        return -1;
    }
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", guarded);
    /* Without O_NONBLOCK, a lease on the file would hold the open up. */
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

int file_open_regular(int folder, const char *path)
{
    /* Merely opening a device can act on it, so look first. */
    return file_reopen_regular(openat(folder, path, O_PATH | O_CLOEXEC));
}

ssize_t file_reread_small(int fd, char *buffer, size_t size)
{
    ssize_t length = pread(fd, buffer, size - 1, 0);
    buffer[MAX(length, 0)] = '\0';
    return length;
}

ssize_t file_read_small(int folder, const char *path, char *buffer, size_t size)
{
    AUTO_CLOSE int fd = openat(folder, path, O_RDONLY | O_CLOEXEC);
    buffer[0] = '\0';
    return fd < 0 ? -1 : file_reread_small(fd, buffer, size);
}

char *file_read_rest(int fd, size_t limit, size_t *length)
{
    size_t used = 0, capacity = 16384;
    AUTO_FREE char *text = xmalloc(capacity);
    for (ssize_t got; (got = TEMP_FAILURE_RETRY(read(fd, text + used, capacity - used - 1))) != 0;) {
        if (got < 0)
            return NULL;
        used += (size_t)got;
        if (used > limit) {
            errno = EFBIG;
            return NULL;
        }
        if (capacity - used < 4096)
            text = xrealloc(text, capacity *= 2);
    }
    text[used] = '\0';
    if (length)
        *length = used;
    return TAKE(text);
}

char *file_read_all(int folder, const char *path, size_t limit, size_t *length)
{
    AUTO_CLOSE int fd = openat(folder, path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? NULL : file_read_rest(fd, limit, length);
}

int file_open_temporary(const char *folder)
{
    /* O_TMPFILE needs Linux 3.11, and a file system that supports it. */
    AUTO_FREE char *path = text_format("%s/hstack-XXXXXX", folder);
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    return fd;
}

int file_open_in_memory(const char *label)
{
    int fd = memfd_create(label, MFD_CLOEXEC);
    /* Linux 3.17 added that call. */
    return fd >= 0 ? fd : file_open_temporary(getenv("TMPDIR") ?: "/tmp");
}

static rlim_t descriptor_limit(void)
{
    static struct rlimit limit;
    if (!limit.rlim_cur)
        getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur;
}

bool file_is_spare(int fd)
{
    return fd >= 0 && (rlim_t)fd < descriptor_limit() / 2;
}

int file_keep_if_room(int fd)
{
    if (fd < 0 || (rlim_t)fd < descriptor_limit() / 4 * 3)
        return fd;
    close(fd);
    errno = EMFILE;
    return -1;
}
