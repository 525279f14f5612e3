/* Tells which file is behind a task's descriptor, without waiting for a file server. */
#include "hstack/os/open_files.h"

#include "hstack/base/clock.h"
#include "hstack/base/text.h"
#include "hstack/os/mount_table.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

static bool is_served(const struct mount_entry *mount)
{
    return text_starts_with(mount->type, "fuse") ||
           text_lists("nfs nfs4 cifs smb3 ceph 9p afs lustre gpfs gfs2 ocfs2 beegfs virtiofs", mount->type);
}

static bool is_on_server(struct task_id task, const char *path)
{
    static struct mount_table table;
    static pid_t pid;
    static uint64_t expiry;
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* ptrace helpers may be threads */
    pthread_mutex_lock(&lock);
    if (pid != task.pid || clock_now() >= expiry) {
        AUTO_FREE char *mountinfo = text_format("/proc/%d/task/%d/mountinfo", task.pid, task.tid);
        mount_table_free(&table);
        table = mount_table_read(mountinfo);
        pid = task.pid;
        expiry = clock_now() + SECOND;
    }
    const struct mount_entry *nearest = NULL;
    VECTOR_FOR_EACH (mount, &table.mounts) {
        size_t length = strlen(mount->mount_point);
        if (text_starts_with(path, mount->mount_point) &&
            (length == 1 || !path[length] || path[length] == '/') &&
            (!nearest || length >= strlen(nearest->mount_point)))
            nearest = mount;
    }
    bool is_remote = nearest && is_served(nearest);
    pthread_mutex_unlock(&lock);
    return is_remote;
}

/* stat asks the server, and hangs with it. */
static bool read_without_statx(struct task_id task, int folder, const char *path, struct file_facts *facts)
{
    char link[PATH_MAX] = "";
    struct stat status;
    if (readlinkat(folder, path, link, sizeof link - 1) < 0)
        return false;
    if (link[0] == '/' && is_on_server(task, link)) {
        errno = EREMOTE;
        return false;
    }
    if (fstatat(folder, path, &status, AT_NO_AUTOMOUNT))
        return false;
    *facts = (struct file_facts){status.st_dev,  status.st_ino,           (uint64_t)status.st_size,
                                 status.st_rdev, status.st_mode & S_IFMT, status.st_uid};
    facts->is_deleted = !status.st_nlink;
    facts->earliest_time = MIN(clock_nanoseconds(status.st_atim), clock_nanoseconds(status.st_mtim));
    return true;
}

static uint64_t nanoseconds(struct statx_timestamp time)
{
    return (uint64_t)time.tv_sec * SECOND + time.tv_nsec;
}

bool descriptor_facts_at(struct task_id task, int folder, const char *path, struct file_facts *facts)
{
    struct statx status;
    /* Before Linux 4.11, glibc's own stand-in refuses these flags with EINVAL. */
    if (statx(folder, path, AT_STATX_DONT_SYNC | AT_NO_AUTOMOUNT,
              STATX_TYPE | STATX_INO | STATX_UID | STATX_SIZE | STATX_NLINK | STATX_ATIME | STATX_MTIME,
              &status))
        return (errno == ENOSYS || errno == EPERM || errno == EINVAL) &&
               read_without_statx(task, folder, path, facts);
    *facts = (struct file_facts){
        makedev(status.stx_dev_major, status.stx_dev_minor),   status.stx_ino,           status.stx_size,
        makedev(status.stx_rdev_major, status.stx_rdev_minor), status.stx_mode & S_IFMT, status.stx_uid};
    facts->is_deleted = !status.stx_nlink;
    facts->earliest_time = MIN(nanoseconds(status.stx_atime), nanoseconds(status.stx_mtime));
    return true;
}

bool descriptor_facts(struct task_id task, int fd, struct file_facts *facts)
{
    char path[96], link[8];
    snprintf(path, sizeof path, "/proc/%d/task/%d/fd/%d", task.pid, task.tid, fd);
    if (readlink(path, link, sizeof link) <= 0 || !descriptor_facts_at(task, AT_FDCWD, path, facts))
        return false;
    if (link[0] != '/')
        facts->device = 0;
    return true;
}
