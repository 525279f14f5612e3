/* Reads memory with process_vm_readv, or through /proc where a seccomp filter or the kernel denies that call.
 */
#include "hstack/os/process_memory.h"

#include "hstack/base/cleanup.h"
#include "hstack/os/procfs.h"

#include <errno.h>
#include <stdatomic.h>

/* The file has the access check of ptrace, as the call has. It is opened anew, as it does not follow an exec.
 */
static ssize_t read_through_procfs(pid_t tid, const struct iovec *local, const struct iovec *remote,
                                   size_t count)
{
    AUTO_CLOSE int fd = procfs_open((struct task_id){tid, tid}, "mem");
    if (fd < 0) {
        errno = errno == ENOENT || errno == ESRCH ? ESRCH : EPERM;
        return -1;
    }
    ssize_t total = 0;
    for (size_t i = 0; i < count; i++) {
        ssize_t got = pread(fd, local[i].iov_base, local[i].iov_len, (off_t)remote[i].iov_base);
        if (got <= 0 && local[i].iov_len && !total) {
            errno = got == 0 ? ESRCH : EFAULT; /* the file is empty once the address space has gone */
            return -1;
        }
        total += got > 0 ? got : 0;
        if (got != (ssize_t)local[i].iov_len)
            break;
    }
    return total;
}

/* EPERM can also mean that the target may not be read. A read of nothing makes no such check. */
static bool is_call_denied(void)
{
    int code = errno;
    bool is_denied = (code == EPERM || code == ENOSYS) && process_vm_readv(getpid(), NULL, 0, NULL, 0, 0) < 0;
    errno = code;
    return is_denied;
}

ssize_t process_memory_readv(pid_t tid, const struct iovec *local, const struct iovec *remote, size_t count)
{
    static atomic_bool uses_procfs;
    if (!uses_procfs) {
        ssize_t got = process_vm_readv(tid, local, count, remote, count, 0);
        if (got >= 0 || !is_call_denied())
            return got;
        uses_procfs = true;
    }
    return read_through_procfs(tid, local, remote, count);
}

ssize_t process_memory_read(pid_t tid, uint64_t address, void *buffer, size_t size)
{
    return process_memory_readv(tid, &(struct iovec){buffer, size}, &(struct iovec){(void *)address, size},
                                1);
}
