/* Describes a descriptor from its link in /proc, and a socket from the tables in /proc/PID/net. */
#include "descriptor.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/table.h"
#include "hstack/base/text.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>

struct socket_name {
    uint64_t key; /* its inode */
    char *text;
};

/* To print a table, the kernel walks all of its sockets. So a table is cached, and is read again only for an
 * unknown socket, in at most 1% of the time. */
struct socket_table {
    const char *protocol; /* as the kernel names a socket */
    const char *file, *label;
    TABLE(struct socket_name) names;
    ino_t namespace;
    uint64_t next_read;
};

static struct socket_table socket_tables[] = {
    {"TCP", "net/tcp", "tcp"},    {"TCPv6", "net/tcp6", "tcp"}, {"UDP", "net/udp", "udp"},
    {"UDPv6", "net/udp6", "udp"}, {"UNIX", "net/unix", "unix"},
};

/* The kernel prints an address as hexadecimal 32-bit words in host byte order. */
static char *format_endpoint(const char *hexadecimal, unsigned port)
{
    uint32_t words[4] = {0};
    size_t count = strlen(hexadecimal) / 8;
    for (size_t i = 0; i < count; i++) {
        char digits[9] = "";
        memcpy(digits, hexadecimal + 8 * i, 8);
        words[i] = (uint32_t)strtoul(digits, NULL, 16);
    }
    char text[INET6_ADDRSTRLEN] = "";
    inet_ntop(count == 1 ? AF_INET : AF_INET6, words, text, sizeof text);
    return text_format(count == 1 ? "%s:%u" : "[%s]:%u", text, port);
}

static char *parse_socket(const struct socket_table *table, const char *line, uint64_t *inode)
{
    char local[33], remote[33];
    unsigned local_port, remote_port;
    int end = 0;
    if (strcmp(table->label, "unix") == 0)
        return sscanf(line, "%*s %*s %*s %*s %*s %*s %" SCNu64 "%n", inode, &end) == 1 && line[end]
                   ? text_format("unix socket%s", line + end)
                   : NULL;
    if (sscanf(line, "%*s %32[0-9A-F]:%x %32[0-9A-F]:%x %*s %*s %*s %*s %*s %*s %" SCNu64, local, &local_port,
               remote, &remote_port, inode) != 5)
        return NULL;
    AUTO_FREE char *from = format_endpoint(local, local_port);
    AUTO_FREE char *to = format_endpoint(remote, remote_port);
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
        uint64_t inode;
        AUTO_FREE char *description = parse_socket(table, line, &inode);
        if (description && !TABLE_FIND(&table->names, inode))
            TABLE_ROW(&table->names, inode)->text = TAKE(description);
    }
    table->next_read = start + 100 * (clock_now() - start);
}

static char *describe_socket(struct task_id task, int fd, uint64_t inode)
{
    char path[96], protocol[32] = "";
    snprintf(path, sizeof path, "/proc/%d/task/%d/fd/%d", task.pid, task.tid, fd);
    getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
    protocol[strcspn(protocol, "-")] = '\0'; /* UNIX-STREAM */

    struct stat namespace = {0};
    snprintf(path, sizeof path, "/proc/%d/task/%d/ns/net", task.pid, task.tid);
    stat(path, &namespace);
    for (struct socket_table *table = socket_tables; table < socket_tables + ARRAY_SIZE(socket_tables);
         table++) {
        if (strcmp(protocol, table->protocol) != 0)
            continue;
        const struct socket_name *name = TABLE_FIND(&table->names, inode);
        if (!name && (table->namespace != namespace.st_ino || clock_now() >= table->next_read)) {
            table->namespace = namespace.st_ino;
            read_socket_table(table, task);
            name = TABLE_FIND(&table->names, inode);
        }
        return name ? xstrdup(name->text) : text_format("%s socket %" PRIu64, table->label, inode);
    }
    return text_format("socket %" PRIu64, inode);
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
