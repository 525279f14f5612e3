/* System calls that block in a child until its parent releases them, and the descriptors that the two share.
 */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/aio_abi.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/io_uring.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/prctl.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

enum { LARGE = 1 << 20, OURS = 0, THEIRS = 1, UNSUPPORTED = 77, LONG_SECONDS = 100 };

static pid_t child;
static char bytes[LARGE];
static struct iovec halves[] = {{bytes, LARGE / 2}, {bytes, LARGE / 2}}, one_byte = {bytes, 1};

static int first_fixture = -1, pipe_ends[2], stream[2], datagrams[2], terminal[2], listener, counter, file;
static int semaphore, queue;
static struct sockaddr_un address;
static socklen_t address_size;
static struct {
    _Atomic int word, rounds;
} * shared;

static bool open_terminal(void)
{
    struct termios settings;
    terminal[THEIRS] = posix_openpt(O_RDWR | O_NOCTTY);
    if (unlockpt(terminal[THEIRS]) ||
        (terminal[OURS] = open(ptsname(terminal[THEIRS]), O_RDWR | O_NOCTTY)) < 0 ||
        tcgetattr(terminal[OURS], &settings))
        return false;
    cfmakeraw(&settings);
    settings.c_cc[VMIN] = 2;
    settings.c_cc[VTIME] = UCHAR_MAX;
    return tcsetattr(terminal[OURS], TCSANOW, &settings) == 0;
}

static bool open_fixtures(void)
{
    first_fixture = file = memfd_create("data", 0);
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    semaphore = semget(IPC_PRIVATE, 1, 0600);
    queue = msgget(IPC_PRIVATE, 0600);
    counter = eventfd(0, 0);
    listener = socket(AF_UNIX, SOCK_STREAM, 0);
    address = (struct sockaddr_un){AF_UNIX};
    address_size = sizeof address;
    /* An address with no name makes the kernel choose one. */
    return bind(listener, (void *)&address, sizeof address.sun_family) == 0 && listen(listener, 0) == 0 &&
           getsockname(listener, (void *)&address, &address_size) == 0 && ftruncate(file, LARGE) == 0 &&
           flock(file, LOCK_EX) == 0 && pipe(pipe_ends) == 0 &&
           socketpair(AF_UNIX, SOCK_STREAM, 0, stream) == 0 &&
           socketpair(AF_UNIX, SOCK_DGRAM, 0, datagrams) == 0 && open_terminal();
}

static void close_fixtures(void)
{
    if (first_fixture < 0)
        return;
    for (int fd = first_fixture; fd < FD_SETSIZE; fd++)
        close(fd);
    first_fixture = -1;
    munmap(shared, sizeof *shared);
    semctl(semaphore, 0, IPC_RMID);
    msgctl(queue, IPC_RMID, NULL);
}

/* The parent's side. A release that fails leaves the child blocked, which fails the test. */

static void put_byte(int fd)
{
    if (write(fd, "", 1) != 1)
        abort();
}

/* Reads until the child has ended. */
static void drain(int fd)
{
    for (siginfo_t end = {0}; !end.si_pid; waitid(P_PID, (id_t)child, &end, WEXITED | WNOHANG | WNOWAIT))
        if (poll(&(struct pollfd){fd, POLLIN}, 1, 1) == 1 && read(fd, bytes, sizeof bytes) < 0)
            abort();
}

#define RELEASE(name, action) \
    static void name(void) \
    { \
        action; \
    }

RELEASE(fill_pipe, put_byte(pipe_ends[1]))
RELEASE(fill_socket, put_byte(stream[THEIRS]))
RELEASE(fill_terminal, put_byte(terminal[THEIRS]))
RELEASE(send_datagram, put_byte(datagrams[THEIRS]))
RELEASE(drain_pipe, drain(pipe_ends[0]))
RELEASE(drain_socket, drain(stream[THEIRS]))
RELEASE(drain_datagrams, drain(datagrams[THEIRS]))
RELEASE(drain_terminal, drain(terminal[THEIRS]))
RELEASE(post_eventfd, eventfd_write(counter, 1))
RELEASE(unlock_file, flock(file, LOCK_UN))
RELEASE(send_message, msgsnd(queue, &(long){1}, 0, 0))
RELEASE(post_semaphore, semop(semaphore, &(struct sembuf){0, 1, 0}, 1))
RELEASE(send_signal, kill(child, SIGUSR1))
RELEASE(wake_futex, syscall(SYS_futex, &shared->word, FUTEX_WAKE, 1))
RELEASE(connect_to_listener, (void)!connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&address, address_size))
RELEASE(accept_connections, accept(listener, NULL, NULL))

/* The child's side. */

static int with_timeout(int fd)
{
    struct timeval timeout = {LONG_SECONDS, 0};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    return fd;
}

static int filled(int fd)
{
    fcntl(fd, F_SETFL, O_NONBLOCK);
    while (write(fd, bytes, PIPE_BUF) > 0)
        continue;
    fcntl(fd, F_SETFL, 0);
    return fd;
}

static long supported(long result)
{
    if (result < 0 && (errno == ENOSYS || errno == EPERM))
        _exit(UNSUPPORTED);
    return result;
}

static long futex_wait(int operation, const struct timespec *timeout)
{
    return syscall(SYS_futex, &shared->word, operation, 0, timeout, NULL, FUTEX_BITSET_MATCH_ANY);
}

/* The backlog has room for one connection. */
static bool connect_second(int fd)
{
    connect_to_listener();
    return connect(fd, (void *)&address, address_size) == 0;
}

static int epoll_on_pipe(void)
{
    int fd = epoll_create1(0);
    epoll_ctl(fd, EPOLL_CTL_ADD, pipe_ends[0], &(struct epoll_event){.events = EPOLLIN});
    return fd;
}

static int transfer_messages(int (*transfer)(struct mmsghdr *, unsigned), unsigned count, struct iovec *each)
{
    static struct mmsghdr messages[IOV_MAX];
    for (unsigned i = 0; i < count; i++)
        messages[i].msg_hdr = (struct msghdr){.msg_iov = each, .msg_iovlen = 1};
    return transfer(messages, count);
}

static int send_all(struct mmsghdr *messages, unsigned count)
{
    return sendmmsg(datagrams[OURS], messages, count, 0);
}

static int receive_each(struct mmsghdr *messages, unsigned count)
{
    send_datagram();
    return recvmmsg(datagrams[OURS], messages, count, 0, NULL);
}

/* The last event is the pipe's. Any other is complete at once. */
static bool get_aio_events(long count)
{
    aio_context_t context = 0;
    struct io_event events[2];
    struct iocb readable = {.aio_lio_opcode = IOCB_CMD_POLL, .aio_fildes = pipe_ends[0], .aio_buf = POLLIN},
                writable = {.aio_lio_opcode = IOCB_CMD_POLL, .aio_fildes = pipe_ends[1], .aio_buf = POLLOUT};
    supported(syscall(SYS_io_setup, 2, &context));
    syscall(SYS_io_submit, context, count, (struct iocb *[]){&readable, &writable});
    return syscall(SYS_io_getevents, context, count, count, events, NULL) == count;
}

static bool poll_pipe_in_ring(bool in_one_call)
{
    struct io_uring_params layout = {0};
    int fd = (int)supported(syscall(SYS_io_uring_setup, 1, &layout));
    char *ring =
        mmap(NULL, layout.sq_off.array + 4, PROT_READ | PROT_WRITE, MAP_SHARED, fd, IORING_OFF_SQ_RING);
    struct io_uring_sqe *entry = mmap(NULL, sizeof *entry, PROT_WRITE, MAP_SHARED, fd, IORING_OFF_SQES);
    *entry = (struct io_uring_sqe){.opcode = IORING_OP_POLL_ADD, .fd = pipe_ends[0], .poll_events = POLLIN};
    atomic_store((_Atomic unsigned *)(ring + layout.sq_off.tail), 1);
    if (!in_one_call)
        syscall(SYS_io_uring_enter, fd, 1, 0, 0, NULL, 0);
    return syscall(SYS_io_uring_enter, fd, in_one_call, 1, IORING_ENTER_GETEVENTS, NULL, 0) == in_one_call &&
           atomic_load((_Atomic unsigned *)(ring + layout.cq_off.tail)) == 1;
}

#define CALL(name, is_right) \
    static inline bool name(void) \
    { \
        return is_right; \
    }

CALL(read_pipe, read(pipe_ends[0], bytes, LARGE) == 1)
CALL(write_pipe_atomically, write(filled(pipe_ends[1]), bytes, PIPE_BUF) == PIPE_BUF)
CALL(write_pipe, write(pipe_ends[1], bytes, LARGE) == LARGE)
CALL(writev_pipe, writev(pipe_ends[1], halves, 2) == LARGE)
CALL(read_eventfd, eventfd_read(counter, &(eventfd_t){0}) == 0)
CALL(poll_for_ever, poll(&(struct pollfd){pipe_ends[0], POLLIN}, 1, -1) == 1)
CALL(poll_with_timeout, poll(&(struct pollfd){pipe_ends[0], POLLIN}, 1, LONG_SECONDS * 1000) == 1)
CALL(receive_message, msgrcv(queue, &(long){0}, 0, 0, 0) == 0)
CALL(take_semaphore, semop(semaphore, &(struct sembuf){0, -1, 0}, 1) == 0)
CALL(wait_on_futex, futex_wait(FUTEX_WAIT, NULL) == 0)
CALL(wait_on_futex_for, futex_wait(FUTEX_WAIT, &(struct timespec){LONG_SECONDS}) == 0)
CALL(wait_on_futex_until, futex_wait(FUTEX_WAIT_BITSET, &(struct timespec){INT_MAX}) == 0)
CALL(receive, recv(stream[OURS], bytes, LARGE, 0) == 1)
CALL(receive_with_timeout, recv(with_timeout(stream[OURS]), bytes, LARGE, 0) == 1)
CALL(readv_with_timeout, readv(with_timeout(stream[OURS]), halves, 2) == 1)
CALL(receive_all, (fill_socket(), recv(stream[OURS], bytes, 2, MSG_WAITALL) == 2))
CALL(send_datagram_with_timeout, send(with_timeout(filled(datagrams[OURS])), bytes, 1, 0) == 1)
CALL(sendmsg_stream, sendmsg(stream[OURS], &(struct msghdr){.msg_iov = halves, .msg_iovlen = 2}, 0) == LARGE)
CALL(sendfile_stream, sendfile(stream[OURS], file, &(off_t){0}, LARGE) == LARGE)
CALL(sendmmsg_datagrams, transfer_messages(send_all, IOV_MAX, &(struct iovec){bytes, PIPE_BUF}) == IOV_MAX)
CALL(recvmmsg_datagrams, transfer_messages(receive_each, 2, &one_byte) == 2)
CALL(accept_without_timeout, accept(listener, NULL, NULL) >= 0)
CALL(accept_with_timeout, accept(with_timeout(listener), NULL, NULL) >= 0)
CALL(connect_without_timeout, connect_second(socket(AF_UNIX, SOCK_STREAM, 0)))
CALL(connect_with_timeout, connect_second(with_timeout(socket(AF_UNIX, SOCK_STREAM, 0))))
CALL(wait_in_epoll, epoll_wait(epoll_on_pipe(), &(struct epoll_event){0}, 1, -1) == 1)
CALL(get_one_aio_event, get_aio_events(1))
CALL(get_two_aio_events, get_aio_events(2))
CALL(wait_in_ring, poll_pipe_in_ring(false))
CALL(submit_and_wait_in_ring, poll_pipe_in_ring(true))
CALL(write_terminal, write(terminal[OURS], bytes, LARGE) == LARGE)

/* The first byte has arrived before the read, so that the read takes it and waits for the second. */
static bool read_terminal(void)
{
    fill_terminal();
    while (poll(&(struct pollfd){terminal[OURS], POLLIN}, 1, 0) != 1)
        continue;
    return read(terminal[OURS], bytes, 2) == 2;
}

static bool select_pipe(void)
{
    fd_set readable;
    FD_ZERO(&readable);
    FD_SET(pipe_ends[0], &readable);
    return select(pipe_ends[0] + 1, &readable, NULL, NULL, &(struct timeval){LONG_SECONDS}) == 1;
}

static bool tee_pipe(void)
{
    int copy[2];
    return pipe(copy) == 0 && tee(pipe_ends[0], copy[1], LARGE, 0) == 1;
}

static bool lock_file(void)
{
    return dup2(file, 0) == 0 && flock(open("/proc/self/fd/0", O_RDONLY), LOCK_EX) == 0;
}

static bool wait_for_signal(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return sigtimedwait(&set, NULL, &(struct timespec){LONG_SECONDS}) == SIGUSR1;
}

static void on_signal(int number)
{
    (void)number;
}

static bool epoll_until_signal(void)
{
    signal(SIGUSR1, on_signal);
    return !wait_in_epoll() && errno == EINTR;
}

static bool wait_under_seccomp(void)
{
    struct sock_filter forbid_restart[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_restart_syscall, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
    };
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, forbid_restart}) == 0 &&
           wait_on_futex_for();
}

/* A child that ended at its first short count could not be stopped again, so these go on until told. */
static bool is_always_whole(ssize_t (*transfer)(int), const char *path)
{
    bool is_whole = true;
    for (int fd = open(path, O_RDONLY); !shared->word; shared->rounds++)
        is_whole &= transfer(fd) == LARGE;
    return is_whole;
}

static ssize_t read_large(int fd)
{
    return read(fd, bytes, LARGE);
}

static ssize_t readv_large(int fd)
{
    return readv(fd, halves, 2);
}

/* The C library may serve getrandom from the vDSO. */
static ssize_t getrandom_large(int fd)
{
    (void)fd;
    return syscall(SYS_getrandom, bytes, LARGE, 0);
}

CALL(read_urandom, is_always_whole(read_large, "/dev/urandom"))
CALL(readv_zero, is_always_whole(readv_large, "/dev/zero"))
CALL(get_random, is_always_whole(getrandom_large, "/dev/null"))

static ssize_t allocate_large(int fd)
{
    (void)fd;
    return ftruncate(file, 0) == 0 && fallocate(file, 0, 0, LARGE) == 0 ? LARGE : -1;
}

CALL(allocate_memory_file, is_always_whole(allocate_large, "/dev/null"))
