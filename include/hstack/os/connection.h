/* The other end of a connected TCP or unix stream socket, and what is queued between the two. */
#pragma once

#include "hstack/os/procfs.h"

struct connection {
    uint64_t peer_inode; /* 0 unless the peer is a socket of this network namespace that has been accepted */
    uint64_t peer_unread;
    uint64_t unread, unacknowledged; /* in bytes; only TCP has the latter */
    uint64_t peer_unacknowledged;
};

/* Each is false for any other socket. Tables that were read before `since` are read again. */
bool tcp_connection_find(struct task_id task, int fd, uint64_t inode, uint64_t since,
                         struct connection *connection);
bool unix_connection_find(struct task_id task, uint64_t inode, struct connection *connection);

struct socket_wait {
    int fd;
    int access;     /* O_RDONLY or O_WRONLY */
    bool is_polled; /* poll and select ignore the socket's timeouts */
};

/* Whether only another process can end this wait on a connected socket. False before Linux 5.6. */
bool socket_wait_is_endless(struct task_id task, const struct socket_wait *wait);
