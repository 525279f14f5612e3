/* Asks sock_diag for the peer and the queue of a unix socket, which /proc does not show. */
#include "hstack/os/connection.h"

#include "hstack/base/cleanup.h"

#include <fcntl.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

static int open_sock_diag(void)
{
    return socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
}

/* Takes a namespace's descriptor, and leaves the socket's in its place. */
static void *open_in_namespace(void *argument)
{
    int *fd = argument;
    *fd = setns(*fd, CLONE_NEWNET) ? -1 : open_sock_diag();
    return NULL;
}

/* A socket is found only from its own network namespace. Root enters that in a thread that then ends. */
static int open_sock_diag_of(struct task_id task)
{
    AUTO_CLOSE int namespace = procfs_open(task, "ns/net");
    struct stat theirs, ours;
    if (fstat(namespace, &theirs) || stat("/proc/self/ns/net", &ours) || theirs.st_ino == ours.st_ino)
        return open_sock_diag();
    int fd = namespace;
    pthread_t thread;
    if (pthread_create(&thread, NULL, open_in_namespace, &fd))
        return -1;
    pthread_join(thread, NULL);
    return fd;
}

static bool ask(int fd, uint64_t inode, uint32_t *peer, uint32_t *unread)
{
    struct {
        struct nlmsghdr header;
        struct unix_diag_req request;
    } question = {{sizeof question, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST},
                  {.sdiag_family = AF_UNIX,
                   .udiag_ino = (uint32_t)inode,
                   .udiag_show = UDIAG_SHOW_PEER | UDIAG_SHOW_RQLEN,
                   .udiag_cookie = {~0U, ~0U}}};
    struct {
        struct nlmsghdr header;
        struct unix_diag_msg socket;
        char attributes[256];
    } answer;
    if (send(fd, &question, sizeof question, 0) < 0)
        return false;
    ssize_t left =
        recv(fd, &answer, sizeof answer, MSG_DONTWAIT) - (ssize_t)NLMSG_LENGTH(sizeof answer.socket);
    if (left < 0 || answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY || answer.socket.udiag_type == SOCK_DGRAM)
        return false;
    bool is_connected = false;
    for (struct rtattr *item = (void *)answer.attributes; RTA_OK(item, left); item = RTA_NEXT(item, left)) {
        is_connected |= item->rta_type == UNIX_DIAG_PEER;
        if (item->rta_type == UNIX_DIAG_PEER || item->rta_type == UNIX_DIAG_RQLEN)
            memcpy(item->rta_type == UNIX_DIAG_PEER ? peer : unread, RTA_DATA(item), sizeof *peer);
    }
    return is_connected;
}

bool unix_connection_find(struct task_id task, uint64_t inode, struct connection *connection)
{
    AUTO_CLOSE int fd = open_sock_diag_of(task);
    uint32_t peer = 0, unread = 0, back, peer_unread = 0;
    if (fd < 0 || !ask(fd, inode, &peer, &unread))
        return false;
    if (peer && !ask(fd, peer, &back, &peer_unread))
        peer = 0;
    *connection = (struct connection){peer, peer_unread, unread};
    return true;
}
