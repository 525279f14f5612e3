/* The table of system calls. The comments name the kernel's functions that test for a pending signal. */
#include "hstack/os/syscall_table.h"

#include "hstack/base/memory.h"
#include "hstack/base/text.h"

static const struct syscall_row rows[] = {
    /* __futex_wait, do_nanosleep, do_poll, do_select */
    {"futex", ON_FUTEX, CALL_WAITS_ON_FUTEX},
    {"restart_syscall", ON_FUTEX, CALL_RESTARTS},
    {"nanosleep clock_nanosleep", ON_NOTHING, CALL_SLEEPS},
    {"poll", ON_POLL_ARRAY, CALL_POLLS},
    {"ppoll", ON_POLL_ARRAY, CALL_RESTARTS},
    {"select _newselect pselect6", ON_DESCRIPTOR_SETS, CALL_RESTARTS},

    /* ep_poll, sock_intr_errno, do_sigtimedwait, __do_semtimedop */
    {"epoll_wait epoll_pwait epoll_pwait2 accept accept4 connect", ON_DESCRIPTOR, CALL_FAILS},
    {"rt_sigtimedwait semop semtimedop", ON_NOTHING, CALL_FAILS},

    /* get_random_bytes_user, read_zero, n_tty_read, tcp_recvmsg_locked, unix_stream_read_generic */
    {"read pread64", ON_DESCRIPTOR, CALL_READS, SIZE_IN_BYTES, 2},
    {"readv preadv preadv2", ON_DESCRIPTOR, CALL_READS, SIZE_IN_IOVECS, 2},
    {"recv recvfrom", ON_DESCRIPTOR, CALL_READS, SIZE_IN_BYTES, 2, 3},
    {"recvmsg", ON_DESCRIPTOR, CALL_READS, SIZE_IN_MSGHDR, 1, 2},
    {"recvmmsg", ON_DESCRIPTOR, CALL_READS, SIZE_IN_MESSAGES, 2, 3},
    {"getrandom", ON_NOTHING, CALL_GETS_RANDOM, SIZE_IN_BYTES, 1},

    /* pipe_write, iterate_tty_write, n_tty_write, sk_stream_wait_memory, sock_alloc_send_pskb */
    {"write pwrite64", ON_DESCRIPTOR, CALL_WRITES, SIZE_IN_BYTES, 2},
    {"writev pwritev pwritev2", ON_DESCRIPTOR, CALL_WRITES, SIZE_IN_IOVECS, 2},
    {"send sendto", ON_DESCRIPTOR, CALL_WRITES, SIZE_IN_BYTES, 2, 3},
    {"sendmsg", ON_DESCRIPTOR, CALL_WRITES, SIZE_IN_MSGHDR, 1, 2},
    {"sendmmsg", ON_DESCRIPTOR, CALL_WRITES, SIZE_IN_MESSAGES, 2, 3},

    /* splice_from_pipe_next and splice_to_socket, even between regular files. The descriptor is the output.
     */
    {"sendfile sendfile64", ON_DESCRIPTOR, CALL_COPIES, SIZE_IN_BYTES, 3},
    {"splice copy_file_range", ON_DESCRIPTOR, CALL_COPIES, SIZE_IN_BYTES, 4, .descriptor_argument = 2},

    /* io_cqring_wait, read_events */
    {"io_uring_enter", ON_DESCRIPTOR, CALL_ENTERS_RING},
    {"io_getevents io_pgetevents", ON_NOTHING, CALL_GETS_EVENTS},

    /* These wait only before they have had an effect, and any timeout is absolute. */
    {"tee vmsplice flock fcntl fcntl64 mq_timedreceive mq_timedsend", ON_DESCRIPTOR, CALL_RESTARTS},
    {"wait4 waitid waitpid", ON_CHILD, CALL_RESTARTS},
    {"pause rt_sigsuspend sigsuspend msgrcv msgsnd futex_waitv futex_wait fork vfork clone clone3 execve "
     "execveat",
     ON_NOTHING, CALL_RESTARTS},

    {"ioctl fsync fdatasync syncfs sync_file_range fallocate ftruncate ftruncate64 getdents getdents64",
     ON_DESCRIPTOR, CALL_COMPLETES},
    {"open creat", ON_PATH, CALL_COMPLETES},
    {"openat openat2", ON_PATH_AT, CALL_COMPLETES},
    {"close close_range dup dup2 dup3 pipe pipe2 lseek _llseek readahead fadvise64 fadvise64_64 sync "
     "stat lstat fstat newfstatat statx stat64 lstat64 fstat64 fstatat64 statfs fstatfs statfs64 fstatfs64 "
     "access faccessat faccessat2 readlink readlinkat getcwd chdir fchdir truncate truncate64 "
     "mkdir mkdirat mknod mknodat rmdir unlink unlinkat rename renameat renameat2 link linkat symlink "
     "symlinkat "
     "chmod fchmod fchmodat chown fchown lchown fchownat utime utimes utimensat "
     "getxattr lgetxattr fgetxattr setxattr lsetxattr fsetxattr listxattr llistxattr flistxattr "
     "removexattr lremovexattr fremovexattr inotify_add_watch inotify_rm_watch "
     "brk mmap mmap2 munmap mremap mprotect madvise msync mincore mlock mlock2 mlockall munlock munlockall "
     "mbind move_pages membarrier memfd_create shmget shmat shmdt shmctl semget semctl msgget msgctl "
     "process_vm_readv process_vm_writev socket socketpair bind listen shutdown getsockopt setsockopt "
     "getsockname getpeername epoll_create epoll_create1 epoll_ctl eventfd2 timerfd_create timerfd_settime "
     "io_setup io_submit io_destroy io_uring_setup sched_yield sched_setaffinity getrusage exit exit_group",
     ON_NOTHING, CALL_COMPLETES},
};

const struct syscall_row *syscall_table_find_name(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
        if (text_lists(rows[i].names, name))
            return &rows[i];
    return NULL;
}

const struct syscall_row *syscall_table_find(const struct arch *arch, const struct system_call *call)
{
    return call->active ? syscall_table_find_name(arch_call_name(arch, call)) : NULL;
}
