/* Makes one kind of system call again and again, with a little work between, and counts the calls that fail
 * or come back short. It handles no signal before its end, so an undisturbed run counts none.
 *
 *     long_calls                          lists the kinds
 *     long_calls KIND [STACK_KIB]         runs until SIGTERM, that deep in its stack
 *     long_calls KIND STACK_KIB MS        runs for that long, and prints no "ready"
 *
 * $WORK_US sets the longest work between two calls, which is 300 microseconds otherwise.
 */
#include <alloca.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

enum { LARGE = 1 << 20, PIECE = 32 << 10, MESSAGES = 32, MESSAGE_SIZE = 16 << 10, WAIT_US = 200 };

static char data[LARGE];
static struct iovec halves[] = {{data, LARGE / 2}, {data, LARGE / 2}};
static const struct timespec short_wait = {0, WAIT_US * 1000};
static int fd, source, semaphore = -1;
static long calls, harmed;

static long checked(long result, const char *what)
{
    if (result >= 0)
        return result;
    if (errno == ENOSYS || errno == EPERM) {
        dprintf(1, "unsupported: %s\n", what);
        exit(0);
    }
    err(1, "%s", what);
}

#define CHECKED(call) checked(call, #call)

/* Starts the process at the other end. */
static void start_peer(void (*step)(int), int its_fd)
{
    pid_t self = getpid();
    if (CHECKED(fork()) == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        close(1);
        while (getppid() == self)
            step(its_fd);
        _exit(0);
    }
    close(its_fd);
}

static void take(int from)
{
    (void)!read(from, data, sizeof data);
}

static void give(int to)
{
    (void)!write(to, data, MESSAGE_SIZE);
}

static void accept_late(int listener)
{
    usleep(WAIT_US);
    close(accept(listener, NULL, NULL));
}

/* Each of these opens `fd`, and no descriptor that its kind does not need. */

static void open_pair(int type, void (*peer)(int))
{
    int ends[2];
    CHECKED(socketpair(AF_UNIX, type, 0, ends));
    fd = ends[0];
    start_peer(peer, ends[1]);
}

static void to_stream(void)
{
    open_pair(SOCK_STREAM, take);
}

static void from_stream(void)
{
    open_pair(SOCK_STREAM, give);
}

static void to_datagrams(void)
{
    open_pair(SOCK_DGRAM, take);
}

static void from_datagrams(void)
{
    open_pair(SOCK_DGRAM, give);
}

static void to_pipe(void)
{
    int ends[2];
    CHECKED(pipe(ends));
    fd = ends[1];
    start_peer(take, ends[0]);
}

static void to_tcp(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int listener = (int)CHECKED(socket(AF_INET, SOCK_STREAM, 0));
    CHECKED(bind(listener, (void *)&address, sizeof address));
    CHECKED(listen(listener, 1));
    CHECKED(getsockname(listener, (void *)&address, &(socklen_t){sizeof address}));
    fd = (int)CHECKED(socket(AF_INET, SOCK_STREAM, 0));
    CHECKED(connect(fd, (void *)&address, sizeof address));
    start_peer(take, (int)CHECKED(accept(listener, NULL, NULL)));
    close(listener);
}

static void to_terminal(void)
{
    int master = (int)CHECKED(posix_openpt(O_RDWR | O_NOCTTY));
    CHECKED(unlockpt(master));
    fd = (int)CHECKED(open(ptsname(master), O_WRONLY | O_NOCTTY));
    start_peer(take, master);
}

static void to_file(void)
{
    fd = (int)CHECKED(memfd_create("copy", 0));
}

static void from_urandom(void)
{
    fd = (int)CHECKED(open("/dev/urandom", O_RDONLY));
}

static void from_zero(void)
{
    fd = (int)CHECKED(open("/dev/zero", O_RDONLY));
}

static void from_silence(void)
{
    fd = (int)CHECKED(socket(AF_UNIX, SOCK_DGRAM, 0));
    CHECKED(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, WAIT_US}, sizeof(struct timeval)));
}

static struct sockaddr_un listener_address = {.sun_family = AF_UNIX};
static socklen_t listener_size = sizeof listener_address;

static void open_listener(void)
{
    int listener = (int)CHECKED(socket(AF_UNIX, SOCK_STREAM, 0));
    /* An address with no name makes the kernel choose one. */
    CHECKED(bind(listener, (void *)&listener_address, sizeof(sa_family_t)));
    CHECKED(getsockname(listener, (void *)&listener_address, &listener_size));
    CHECKED(listen(listener, 0));
    start_peer(accept_late, listener);
}

static void open_epoll(void)
{
    fd = (int)CHECKED(epoll_create1(0));
}

static void open_semaphore(void)
{
    semaphore = (int)CHECKED(semget(IPC_PRIVATE, 1, 0600));
}

static aio_context_t aio;

static void open_aio(void)
{
    fd = (int)CHECKED(timerfd_create(CLOCK_MONOTONIC, 0));
    CHECKED(syscall(SYS_io_setup, 2, &aio));
}

static struct io_uring_sqe *ring_entry;
static _Atomic unsigned *submitted, *completed, *consumed;

static void open_ring(void)
{
    struct io_uring_params ring = {0};
    fd = (int)CHECKED(syscall(SYS_io_uring_setup, 1, &ring));
    char *base =
        mmap(NULL, ring.sq_off.array + 4, PROT_READ | PROT_WRITE, MAP_SHARED, fd, IORING_OFF_SQ_RING);
    ring_entry = mmap(NULL, sizeof *ring_entry, PROT_WRITE, MAP_SHARED, fd, IORING_OFF_SQES);
    submitted = (void *)(base + ring.sq_off.tail);
    completed = (void *)(base + ring.cq_off.tail);
    consumed = (void *)(base + ring.cq_off.head);
}

/* Each of these says whether its call ended as it does in an undisturbed program. */

#define CALL(name, is_right) \
    static bool name(void) \
    { \
        return is_right; \
    }

static struct mmsghdr *messages(void)
{
    static struct iovec each = {data, MESSAGE_SIZE};
    static struct mmsghdr all[MESSAGES];
    for (int i = 0; i < MESSAGES; i++)
        all[i].msg_hdr = (struct msghdr){.msg_iov = &each, .msg_iovlen = 1};
    return all;
}

#define HALVES (&(struct msghdr){.msg_iov = halves, .msg_iovlen = 2})

CALL(write_all, write(fd, data, LARGE) == LARGE)
CALL(write_piece, write(fd, data, PIECE) == PIECE)
CALL(writev_all, writev(fd, halves, 2) == LARGE)
CALL(send_all, send(fd, data, LARGE, 0) == LARGE)
CALL(sendmsg_all, sendmsg(fd, HALVES, 0) == LARGE)
CALL(sendmmsg_all, sendmmsg(fd, messages(), MESSAGES, 0) == MESSAGES)
CALL(sendfile_all, sendfile(fd, source, &(off_t){0}, LARGE) == LARGE)
CALL(sendfile_over, lseek(fd, 0, SEEK_SET) == 0 && sendfile_all())
CALL(copy_all, copy_file_range(source, &(off_t){0}, fd, &(off_t){0}, LARGE, 0) == LARGE)
CALL(read_all, read(fd, data, LARGE) == LARGE)
CALL(readv_all, readv(fd, halves, 2) == LARGE)
CALL(recv_all, recv(fd, data, LARGE, MSG_WAITALL) == LARGE)
CALL(recvmsg_all, recvmsg(fd, HALVES, MSG_WAITALL) == LARGE)
CALL(recvmmsg_all, recvmmsg(fd, messages(), MESSAGES, 0, NULL) == MESSAGES)
CALL(getrandom_all, syscall(SYS_getrandom, data, LARGE, 0) == LARGE)
CALL(recv_nothing, recv(fd, data, 1, 0) < 0 && errno == EAGAIN)
CALL(epoll_nothing, epoll_wait(fd, &(struct epoll_event){0}, 1, 1) == 0)
CALL(no_signal, sigtimedwait(&(sigset_t){0}, NULL, &short_wait) < 0 && errno == EAGAIN)
CALL(no_semaphore, semtimedop(semaphore, &(struct sembuf){0, -1, 0}, 1, &short_wait) < 0 && errno == EAGAIN)

static bool splice_all(void)
{
    static int ends[2];
    if (!ends[1]) {
        CHECKED(pipe2(ends, O_NONBLOCK));
        CHECKED(fcntl(ends[1], F_SETPIPE_SZ, LARGE));
    }
    ssize_t queued = splice(source, &(off_t){0}, ends[1], NULL, LARGE, 0);
    return splice(ends[0], NULL, fd, &(off_t){0}, LARGE, 0) == LARGE && queued == LARGE;
}

static bool connect_in_time(void)
{
    int client = (int)CHECKED(socket(AF_UNIX, SOCK_STREAM, 0));
    setsockopt(client, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){100, 0}, sizeof(struct timeval));
    int result = connect(client, (void *)&listener_address, listener_size);
    close(client);
    return result == 0;
}

/* One event is there at once, and the other when the timer expires. */
static bool get_both_events(void)
{
    struct io_event events[2];
    struct iocb now = {.aio_lio_opcode = IOCB_CMD_PREAD, .aio_fildes = source, .aio_buf = (uintptr_t)data},
                later = {.aio_lio_opcode = IOCB_CMD_POLL, .aio_fildes = fd, .aio_buf = POLLIN};
    timerfd_settime(fd, 0, &(struct itimerspec){.it_value = short_wait}, NULL);
    CHECKED(syscall(SYS_io_submit, aio, 2, (struct iocb *[]){&now, &later}));
    long count = syscall(SYS_io_getevents, aio, 2, 2, events, NULL);
    if (count == 1)
        syscall(SYS_io_getevents, aio, 1, 1, events, NULL);
    return count == 2;
}

static bool complete_timeout(unsigned to_submit)
{
    *ring_entry =
        (struct io_uring_sqe){.opcode = IORING_OP_TIMEOUT, .addr = (uintptr_t)&short_wait, .len = 1};
    ++*submitted;
    if (!to_submit)
        syscall(SYS_io_uring_enter, fd, 1, 0, 0, NULL, 0);
    long result = syscall(SYS_io_uring_enter, fd, to_submit, 1, IORING_ENTER_GETEVENTS, NULL, 0);
    bool has_waited = *completed != *consumed;
    while (*completed == *consumed)
        usleep(WAIT_US);
    ++*consumed;
    return has_waited && result == to_submit;
}

CALL(submit_and_wait, complete_timeout(1))
CALL(submit_then_wait, complete_timeout(0))

static const struct call_kind {
    const char *name;
    void (*open)(void);
    bool (*call)(void);
} kinds[] = {
    {"write-pipe", to_pipe, write_all},
    {"write-terminal", to_terminal, write_piece},
    {"writev", to_stream, writev_all},
    {"send-tcp", to_tcp, send_all},
    {"sendmsg", to_stream, sendmsg_all},
    {"sendmmsg", to_datagrams, sendmmsg_all},
    {"sendfile-socket", to_stream, sendfile_all},
    {"sendfile-file", to_file, sendfile_over},
    {"copy_file_range", to_file, copy_all},
    {"splice", to_file, splice_all},
    {"read-urandom", from_urandom, read_all},
    {"readv-zero", from_zero, readv_all},
    {"getrandom", NULL, getrandom_all},
    {"recv-waitall", from_stream, recv_all},
    {"recvmsg", from_stream, recvmsg_all},
    {"recvmmsg", from_datagrams, recvmmsg_all},
    {"recv-timeout", from_silence, recv_nothing},
    {"connect", open_listener, connect_in_time},
    {"epoll_wait", open_epoll, epoll_nothing},
    {"sigtimedwait", NULL, no_signal},
    {"semtimedop", open_semaphore, no_semaphore},
    {"io_getevents", open_aio, get_both_events},
    {"io_uring-submit", open_ring, submit_and_wait},
    {"io_uring-wait", open_ring, submit_then_wait},
};

static void finish(int signal)
{
    (void)signal;
    dprintf(1, "%ld of %ld calls harmed\n", harmed, calls);
    if (semaphore >= 0)
        semctl(semaphore, 0, IPC_RMID);
    _exit(0);
}

static long microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

__attribute__((noinline)) static void repeat(bool (*call)(void), long duration, volatile char *stack)
{
    long work_us = strtol(getenv("WORK_US") ?: "300", NULL, 10);
    for (long start = microseconds(), now = start; !duration || now - start < duration || !calls; calls++) {
        harmed += !call();
        for (long end = microseconds() + rand() % work_us; (now = microseconds()) < end;)
            ++*stack;
    }
}

int main(int count, char **arguments)
{
    const struct call_kind *kind = kinds, *end = kinds + sizeof kinds / sizeof *kinds;
    for (; kind < end && (count < 2 || strcmp(kind->name, arguments[1]) != 0); kind++)
        if (count < 2)
            puts(kind->name);
    if (kind == end)
        return count > 1;

    /* An inherited pipe, or one long write here, would keep hstack from any stop, and so hide a fault. */
    for (int inherited = 3; inherited < FD_SETSIZE; inherited++)
        close(inherited);
    source = (int)CHECKED(memfd_create("source", 0));
    CHECKED(ftruncate(source, LARGE));
    memset(mmap(NULL, LARGE, PROT_WRITE, MAP_SHARED, source, 0), 'x', LARGE);
    memset(data, 'x', LARGE);
    if (kind->open)
        kind->open();
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = finish}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = finish}, NULL);
    alarm(600);
    if (count < 4)
        dprintf(1, "ready\n");
    size_t depth = (count > 2 ? strtoul(arguments[2], NULL, 10) << 10 : 0) + 1;
    repeat(kind->call, count > 3 ? strtol(arguments[3], NULL, 10) * 1000 : 0,
           memset(alloca(depth), 0, depth));
    finish(0);
}
