/* Describes a descriptor from its link in /proc, and a socket from the tables in /proc/PID/net. */
#include "descriptor.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/table.h"
#include "hstack/base/text.h"
#include "hstack/os/connection.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>

/* An IPv4 address is mapped to IPv6, so that both ends of a connection agree. */
struct endpoint {
    uint32_t words[4], port;
};

struct socket_name {
    uint64_t key; /* its inode */
    char *text;
    struct endpoint local, remote;
    unsigned unread, unacknowledged;
};

/* To print a table, the kernel walks all of its sockets. So a table is cached, and is read again only for an
 * unknown socket, in at most 1% of the time. */
struct socket_table {
    const char *protocol; /* as the kernel names a socket */
    const char *file, *label;
    TABLE(struct socket_name) names;
    ino_t namespace;
    uint64_t read_at, next_read;
};

static struct socket_table socket_tables[] = {
    {"TCP", "net/tcp", "tcp"},    {"TCPv6", "net/tcp6", "tcp"}, {"UDP", "net/udp", "udp"},
    {"UDPv6", "net/udp6", "udp"}, {"UNIX", "net/unix", "unix"},
};

/* The kernel prints an address as hexadecimal 32-bit words in host byte order. */
static char *parse_endpoint(const char *hexadecimal, unsigned port, struct endpoint *endpoint)
{
    uint32_t words[4] = {0};
    size_t count = strlen(hexadecimal) / 8;
    for (size_t i = 0; i < count; i++) {
        char digits[9] = "";
        memcpy(digits, hexadecimal + 8 * i, 8);
        words[i] = (uint32_t)strtoul(digits, NULL, 16);
    }
    *endpoint = (struct endpoint){{0, 0, htonl(0xffff), words[0]}, port};
    if (count > 1)
        memcpy(endpoint->words, words, sizeof words);
    char text[INET6_ADDRSTRLEN] = "";
    inet_ntop(count == 1 ? AF_INET : AF_INET6, words, text, sizeof text);
    return text_format(count == 1 ? "%s:%u" : "[%s]:%u", text, port);
}

static char *parse_socket(const struct socket_table *table, const char *line, struct socket_name *name)
{
    char local[33], remote[33];
    unsigned local_port, remote_port;
    int end = 0;
    if (strcmp(table->label, "unix") == 0)
        return sscanf(line, "%*s %*s %*s %*s %*s %*s %" SCNu64 "%n", &name->key, &end) == 1 && line[end]
                   ? text_format("unix socket%s", line + end)
                   : NULL;
    if (sscanf(line, "%*s %32[0-9A-F]:%x %32[0-9A-F]:%x %*s %x:%x %*s %*s %*s %*s %" SCNu64, local,
               &local_port, remote, &remote_port, &name->unacknowledged, &name->unread, &name->key) != 7)
        return NULL;
    AUTO_FREE char *from = parse_endpoint(local, local_port, &name->local);
    AUTO_FREE char *to = parse_endpoint(remote, remote_port, &name->remote);
    return remote_port ? text_format("%s %s to %s", table->label, from, to)
                       : text_format("%s %s", table->label, from);
}

static void read_socket_table(struct socket_table *table, struct task_id task)
{
    uint64_t start = clock_now();
    VECTOR_FOR_EACH (name, &table->names)
        free(name->text);
    TABLE_FREE(&table->names);
    AUTO_FREE char *text = procfs_read_all(task, table->file);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        struct socket_name name = {0};
        name.text = parse_socket(table, line, &name);
        if (name.text && !TABLE_FIND(&table->names, name.key))
            *TABLE_ROW(&table->names, name.key) = name;
        else
            free(name.text);
    }
    table->read_at = start;
    table->next_read = start + 100 * (clock_now() - start);
}

static struct socket_table *table_of(struct task_id task, int fd)
{
    char path[96], protocol[32] = "";
    snprintf(path, sizeof path, "/proc/%d/task/%d/fd/%d", task.pid, task.tid, fd);
    getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
    protocol[strcspn(protocol, "-")] = '\0'; /* UNIX-STREAM */
    for (size_t i = 0; i < ARRAY_SIZE(socket_tables); i++)
        if (strcmp(protocol, socket_tables[i].protocol) == 0)
            return &socket_tables[i];
    return NULL;
}

static void update_table(struct socket_table *table, struct task_id task, bool is_due)
{
    char path[96];
    struct stat namespace = {0};
    snprintf(path, sizeof path, "/proc/%d/task/%d/ns/net", task.pid, task.tid);
    stat(path, &namespace);
    if (table->namespace == namespace.st_ino && !is_due)
        return;
    table->namespace = namespace.st_ino;
    read_socket_table(table, task);
}

static char *describe_socket(struct task_id task, int fd, uint64_t inode)
{
    struct socket_table *table = table_of(task, fd);
    if (!table)
        return text_format("socket %" PRIu64, inode);
    if (!TABLE_FIND(&table->names, inode))
        update_table(table, task, clock_now() >= table->next_read);
    const struct socket_name *name = TABLE_FIND(&table->names, inode);
    return name ? xstrdup(name->text) : text_format("%s socket %" PRIu64, table->label, inode);
}

static bool find_tcp_peer(struct socket_table *table, const struct socket_name *own,
                          struct connection *connection)
{
    VECTOR_FOR_EACH (name, &table->names)
        if (memcmp(&name->local, &own->remote, sizeof own->remote) == 0 &&
            memcmp(&name->remote, &own->local, sizeof own->local) == 0) {
            connection->peer_inode = name->key;
            connection->peer_unread = name->unread;
            connection->peer_unacknowledged = name->unacknowledged;
            return true;
        }
    return false;
}

bool tcp_connection_find(struct task_id task, int fd, uint64_t inode, uint64_t since,
                         struct connection *connection)
{
    struct socket_table *table = table_of(task, fd), *ipv4 = &socket_tables[0], *ipv6 = &socket_tables[1];
    if (table != ipv4 && table != ipv6)
        return false;
    update_table(table, task, table->read_at < since);
    const struct socket_name *own = TABLE_FIND(&table->names, inode);
    if (!own || !own->remote.port)
        return false;
    *connection = (struct connection){.unread = own->unread, .unacknowledged = own->unacknowledged};
    if (!find_tcp_peer(table, own, connection)) {
        struct socket_table *other = table == ipv4 ? ipv6 : ipv4;
        update_table(other, task, other->read_at < since);
        find_tcp_peer(other, own, connection);
    }
    return true;
}

char *descriptor_describe(struct task_id task, int fd)
{
    char link[PATH_MAX], kind[32];
    uint64_t inode;
    if (!procfs_descriptor_link(task, fd, link, sizeof link))
        return NULL;
    if (sscanf(link, "socket:[%" SCNu64, &inode) == 1)
        return describe_socket(task, fd, inode);
    if (sscanf(link, "pipe:[%" SCNu64, &inode) == 1)
        return text_format("pipe %" PRIu64, inode);
    bool is_anonymous =
        sscanf(link, "anon_inode:[%31[^]]", kind) == 1 || sscanf(link, "anon_inode:%31s", kind) == 1;
    return xstrdup(is_anonymous ? kind : link);
}
