/* Reads the timeouts of another process's socket, which /proc does not show, from a copy of its descriptor.
 */
#include "hstack/os/connection.h"

#include "hstack/base/cleanup.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>

/* The same on every machine. */
enum { CALL_PIDFD_OPEN = 434, CALL_PIDFD_GETFD = 438 };

static bool has_same_cgroup(const char *ours, const char *theirs, const char *controller)
{
    ours = strstr(ours, controller);
    theirs = strstr(theirs, controller);
    return !ours || (theirs && strncmp(ours, theirs, strcspn(ours, "\n") + 1) == 0);
}

/* The kernel gives a socket the traffic class and priority of the process that gets a copy of it. */
static int copy_socket(struct task_id task, int fd)
{
    AUTO_FREE char *ours = procfs_read_all((struct task_id){getpid(), getpid()}, "cgroup");
    AUTO_FREE char *theirs = procfs_read_all(task, "cgroup");
    if (!ours || !theirs || !has_same_cgroup(ours, theirs, "net_cls") ||
        !has_same_cgroup(ours, theirs, "net_prio"))
        return -1;
    AUTO_CLOSE int process = (int)syscall(CALL_PIDFD_OPEN, task.pid, 0);
    return (int)syscall(CALL_PIDFD_GETFD, process, fd, 0);
}

static bool get_option(int socket, int level, int name, void *value, socklen_t size)
{
    return getsockopt(socket, level, name, value, &size) == 0;
}

/* A writer may merely wait for an acknowledgement, until a probe has found the peer's window still closed. */
static bool is_tcp_stuck(int socket, int access)
{
    struct tcp_info info;
    unsigned user_timeout;
    return get_option(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, &user_timeout, sizeof user_timeout) &&
           !user_timeout && get_option(socket, IPPROTO_TCP, TCP_INFO, &info, sizeof info) &&
           (access == O_RDONLY || (info.tcpi_backoff && !info.tcpi_unacked));
}

bool socket_wait_is_endless(struct task_id task, const struct socket_wait *wait)
{
    AUTO_CLOSE int socket = copy_socket(task, wait->fd);
    struct timeval timeout;
    int domain;
    return get_option(socket, SOL_SOCKET, SO_DOMAIN, &domain, sizeof domain) &&
           get_option(socket, SOL_SOCKET, wait->access == O_RDONLY ? SO_RCVTIMEO : SO_SNDTIMEO, &timeout,
                      sizeof timeout) &&
           (wait->is_polled || (!timeout.tv_sec && !timeout.tv_usec)) &&
           (domain == AF_UNIX || is_tcp_stuck(socket, wait->access));
}
