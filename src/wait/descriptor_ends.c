/* Finds the other end of a descriptor that a thread reads, writes or watches. */
#include "ends.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

enum { MOST_COUNTED = 256, MOST_FOR_EPOLL = 1024, MOST_FOLLOWED = 8 };

static char *describe_queues(const struct connection *connection, int access)
{
    if (access == O_RDONLY && !connection->peer_unread && !connection->unacknowledged)
        return connection->unread ? text_format("the socket has only %" PRIu64 " bytes", connection->unread)
                                  : xstrdup("the socket is empty");
    AUTO_FREE char *unread = connection->peer_unread ? text_format(", %" PRIu64 " bytes unread by the peer",
                                                                   connection->peer_unread)
                                                     : NULL;
    AUTO_FREE char *unsent = connection->unacknowledged ? text_format(", %" PRIu64 " bytes not acknowledged",
                                                                      connection->unacknowledged)
                                                        : NULL;
    return text_format("the socket %s%s%s", access == O_WRONLY ? "is full" : "awaits data", unread ?: "",
                       unsent ?: "");
}

static struct file_users add_socket_users(struct end_search *search, uint64_t inode,
                                          struct id_list *processes)
{
    struct file_users users = open_files_find(&search->files, &(struct file_facts){.inode = inode});
    VECTOR_FOR_EACH (user, &users)
        VECTOR_PUSH(&processes->ids, user->task.pid);
    id_list_sort(processes);
    return users;
}

static struct other_end socket_end_find(struct end_search *search, const struct sleeper *sleeper, int fd,
                                        uint64_t inode, int access)
{
    struct connection connection;
    if (!tcp_connection_find(sleeper->task, fd, inode, search->started_at, &connection) &&
        !unix_connection_find(sleeper->task, inode, &connection))
        return (struct other_end){0};
    AUTO_FREE char *queues = describe_queues(&connection, access);
    struct other_end end = {text_intern(queues), "peer"};
    if (!connection.peer_inode)
        return end;
    struct file_users peers = add_socket_users(search, connection.peer_inode, &end.processes);
    struct file_users sharers = add_socket_users(search, inode, &end.sharers);
    if (!peers.count)
        end.situation = situation_without_peer(search, end.situation, end.role);
    /* Bytes that are on their way will wake a reader. */
    end.is_certain = access == O_WRONLY ? connection.peer_unread > 0 : !connection.peer_unacknowledged;
    end.doubt = doubt_of_unseen_user(search, &peers) ?: doubt_of_unseen_user(search, &sharers);
    VECTOR_PUSH(&end.sockets, (struct socket_wait){fd, access});
    return end;
}

struct other_end descriptor_end_find(struct end_search *search, const struct sleeper *sleeper, int fd,
                                     int access)
{
    struct file_facts file = {0};
    descriptor_facts(sleeper->task, fd, &file);
    if (file.type == S_IFSOCK)
        return socket_end_find(search, sleeper, fd, file.inode, access);
    return file.type == S_IFIFO ? pipe_end_find(search, sleeper, &file, access) : (struct other_end){0};
}

static size_t kind_of(struct task_id task, int fd, const char *const *kinds, size_t count)
{
    char link[64] = "";
    procfs_descriptor_link(task, fd, link, sizeof link);
    const char *name = text_starts_with(link, "anon_inode:") ? link + strlen("anon_inode:") : link;
    size_t kind = 0;
    while (kind < count && !text_starts_with(name + (*name == '['), kinds[kind]))
        kind++;
    return kind;
}

/* "it watches 2 sockets, 1 eventfd" */
static const char *count_kinds(struct task_id task, const watched_list *watched)
{
    static const char *const kinds[] = {"socket", "pipe", "eventfd", "timerfd", "signalfd", "pidfd"};
    size_t counts[ARRAY_SIZE(kinds) + 1] = {0}, length;
    for (size_t i = 0; i < MIN(watched->count, MOST_COUNTED); i++)
        counts[kind_of(task, watched->items[i].fd, kinds, ARRAY_SIZE(kinds))]++;
    AUTO_FREE char *text = NULL;
    FILE *out = text_stream(&text, &length);
    for (size_t kind = 0; kind < ARRAY_SIZE(counts); kind++)
        if (counts[kind])
            fprintf(out, "%s %zu %s%s", ftell(out) ? "," : "it watches", counts[kind],
                    kind < ARRAY_SIZE(kinds) ? kinds[kind] : "other file", plural(counts[kind]));
    if (watched->count > MOST_COUNTED)
        fprintf(out, " and %zu more", watched->count - MOST_COUNTED);
    fclose(out);
    return text_intern(text);
}

/* The only descriptor, or else one that cannot be written: an event loop always waits to read. */
static const struct pollfd *telling_descriptor(const watched_list *watched)
{
    VECTOR_FOR_EACH (item, watched)
        if (item->events & POLLOUT || (watched->count == 1 && item->events & POLLIN))
            return item;
    return NULL;
}

/* The kernel locks an epoll set while it prints it, which takes milliseconds for a large one. */
static bool has_few_descriptors(struct task_id task)
{
    AUTO_FREE char *status = procfs_read_all(task, "status");
    return status && strtoul(procfs_field(status, "FDSize"), NULL, 10) <= MOST_FOR_EPOLL;
}

static bool has_timeout(const struct sleeper *sleeper, enum syscall_object object)
{
    const uint64_t *arguments = sleeper->call.arguments;
    if (strcmp(sleeper->wait->call, "poll") == 0)
        return (int32_t)arguments[2] >= 0;
    return arguments[object == ON_POLL_ARRAY ? 2 : 4] != 0;
}

/* Adds those who could make one more descriptor ready. */
static void add_watched(struct end_search *search, const struct sleeper *sleeper, int fd, int access,
                        struct other_end *all)
{
    CLEANUP(other_end_free) struct other_end end = descriptor_end_find(search, sleeper, fd, access);
    all->is_certain = all->is_certain && end.is_certain && end.processes.ids.count;
    all->doubt = all->doubt ?: end.doubt;
    VECTOR_FOR_EACH (pid, &end.processes.ids)
        VECTOR_PUSH(&all->processes.ids, *pid);
    VECTOR_FOR_EACH (pid, &end.sharers.ids)
        VECTOR_PUSH(&all->sharers.ids, *pid);
    VECTOR_FOR_EACH (socket, &end.sockets)
        VECTOR_PUSH(&all->sockets, *socket);
}

/* All zeros unless the other end of every descriptor is known. */
static struct other_end all_ends_find(struct end_search *search, const struct sleeper *sleeper,
                                      const watched_list *watched)
{
    struct other_end all = {.role = "peer", .is_certain = watched->count <= MOST_FOLLOWED};
    VECTOR_FOR_EACH (item, watched) {
        struct file_facts file;
        all.is_certain = all.is_certain && item->events & (POLLIN | POLLOUT) &&
                         descriptor_facts(sleeper->task, item->fd, &file) &&
                         (file.type == S_IFIFO || file.type == S_IFSOCK);
    }
    VECTOR_FOR_EACH (item, watched) {
        if (all.is_certain && item->events & POLLIN)
            add_watched(search, sleeper, item->fd, O_RDONLY, &all);
        if (all.is_certain && item->events & POLLOUT)
            add_watched(search, sleeper, item->fd, O_WRONLY, &all);
    }
    id_list_sort(&all.processes);
    if (!all.is_certain)
        other_end_free(&all);
    return all;
}

struct other_end watched_end_find(struct end_search *search, const struct sleeper *sleeper,
                                  enum syscall_object object)
{
    if (object == ON_DESCRIPTOR && !has_few_descriptors(sleeper->task))
        return (struct other_end){0};
    AUTO_FREE char *info =
        object == ON_DESCRIPTOR ? descriptor_info(sleeper->task, (int)sleeper->call.arguments[0]) : NULL;
    watched_list watched =
        info ? watched_by_epoll(info) : watched_in_memory(sleeper->space, &sleeper->call, object);
    const struct pollfd *telling = telling_descriptor(&watched);
    /* Any process that shares an epoll set can add to it, and those cannot be found. */
    bool is_endless = object != ON_DESCRIPTOR && !has_timeout(sleeper, object);
    bool has_one_way = watched.count == 1 && telling && (~telling->events & (POLLIN | POLLOUT));
    struct other_end end = {0};
    if (is_endless && !has_one_way)
        end = all_ends_find(search, sleeper, &watched);
    if (telling && !end.is_certain) {
        end = descriptor_end_find(search, sleeper, telling->fd,
                                  telling->events & POLLOUT ? O_WRONLY : O_RDONLY);
        end.is_certain = end.is_certain && is_endless && has_one_way;
    }
    /* An event loop keeps a pipe with which its own process wakes it. */
    if (info && telling && !(telling->events & POLLOUT) && end.processes.ids.count == 1 &&
        id_list_has(&end.processes, sleeper->task.pid))
        other_end_free(&end);
    VECTOR_FOR_EACH (socket, &end.sockets)
        socket->is_polled = true;
    if (watched.count > 1 || (info && watched.count)) {
        const char *kinds = count_kinds(sleeper->task, &watched);
        AUTO_FREE char *both = telling && end.situation
                                   ? text_format("%s; at fd %d, %s", kinds, telling->fd, end.situation)
                                   : NULL;
        end.situation = both ? text_intern(both) : kinds;
    }
    VECTOR_FREE(&watched);
    return end;
}
