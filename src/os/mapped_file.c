/* Opens a mapping's file through map_files, its path, exe or an open descriptor. */
#include "mapped_file.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/file.h"
#include "hstack/base/text.h"
#include "hstack/os/target_root.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>

static bool has_same_content(struct address_space *space, const struct mapping *mapping, int fd)
{
    uint8_t mapped[1024], stored[sizeof mapped];
    ssize_t size = pread(fd, stored, sizeof stored, (off_t)mapping->offset);
    return size > 0 && address_space_read(space, mapping->start, mapped, (size_t)size) &&
           memcmp(mapped, stored, (size_t)size) == 0;
}

/* Gives `file` if it is the mapped one; else closes it. overlayfs and btrfs show different devices in maps
 * and stat, so the content decides there. */
static int if_mapped(struct address_space *space, const struct mapping *mapping, int file)
{
    AUTO_CLOSE int fd = file;
    struct stat status;
    if (fd < 0 || fstat(fd, &status) || status.st_ino != mapping->inode)
        return -1;
    return status.st_dev == mapping->device || has_same_content(space, mapping, fd) ? take_fd(&fd) : -1;
}

static int open_program(struct task_id task)
{
    AUTO_FREE char *path = text_format("/proc/%d/task/%d/exe", task.pid, task.tid);
    return file_open_regular(AT_FDCWD, path);
}

/* A memfd, or a deleted file, may still be open. */
static int open_among_descriptors(struct address_space *space, struct task_id task,
                                  const struct mapping *mapping)
{
    int folder = procfs_open(task, "fd"), fd = -1;
    DIR *descriptors = folder < 0 ? NULL : fdopendir(folder);
    for (struct dirent *entry; descriptors && fd < 0 && (entry = readdir(descriptors));) {
        char link[PATH_MAX] = "";
        if (readlinkat(folder, entry->d_name, link, sizeof link - 1) > 0 &&
            text_starts_with(link, mapping->path))
            fd = if_mapped(space, mapping, file_open_regular(folder, entry->d_name));
    }
    if (descriptors)
        closedir(descriptors);
    return fd;
}

static char *link_of(struct task_id task, const struct mapping *mapping)
{
    return text_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, task.tid, mapping->start, mapping->end);
}

int mapped_file_open(struct address_space *space, struct task_id task, const struct mapping *mapping)
{
    if (!mapping->inode)
        return -1;
    /* Only /proc/TID has map_files, and only for the privileged. The range may hold another file by now. */
    AUTO_FREE char *path = link_of(task, mapping);
    int fd = file_open_regular(AT_FDCWD, path);
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0 &&
        (status.st_ino == mapping->inode || has_same_content(space, mapping, fd)))
        return fd;
    guard_close(&fd);

    /* maps gives the path from our root if it can, as for a chroot, and else from the process's root. */
    fd = if_mapped(space, mapping, target_root_open(space->root, mapping->path));
    if (fd < 0)
        fd = if_mapped(space, mapping, file_open_regular(AT_FDCWD, mapping->path));
    if (fd < 0)
        fd = if_mapped(space, mapping, open_program(task));
    return fd < 0 && mapping->deleted ? open_among_descriptors(space, task, mapping) : fd;
}

bool mapped_file_is_unchanged(struct address_space *space, struct task_id task, const struct mapping *mapping)
{
    AUTO_FREE char *link = link_of(task, mapping);
    struct stat status;
    if (stat(link, &status) == 0)
        return status.st_ino == mapping->inode;

    /* An ordinary user may read the link, but not follow it. It gains " (deleted)" if the path is reused. */
    char path[PATH_MAX] = "";
    if (mapping->deleted || readlink(link, path, sizeof path - 1) < 0 || strcmp(path, mapping->path))
        return false;
    AUTO_CLOSE int fd = target_root_open(space->root, path);
    return fd >= 0 && fstat(fd, &status) == 0 && status.st_ino == mapping->inode;
}
