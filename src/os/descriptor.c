#include "descriptor.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/memory.h"
#include "hstack/base/text.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <uthash.h>

/* Listing a table walks all of the kernel's sockets, so one listing serves every lookup for a while. */
struct socket_name {
    uint64_t inode;
    char *text;
    UT_hash_handle hh;
};

struct listing {
    const char *protocol; /* as the kernel names a socket */
    const char *file, *label;
    struct socket_name *names;
    ino_t namespace;
    uint64_t next_read;
};

static struct listing listings[] = {
    {"TCP", "net/tcp", "tcp"},    {"TCPv6", "net/tcp6", "tcp"}, {"UDP", "net/udp", "udp"},
    {"UDPv6", "net/udp6", "udp"}, {"UNIX", "net/unix", "unix"},
};

/* The address is written as 32-bit words of the host, in hexadecimal. */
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

static char *parse_socket(const struct listing *listing, const char *line, uint64_t *inode)
{
    char local[33], remote[33];
    unsigned local_port, remote_port;
    int end = 0;
    if (strcmp(listing->label, "unix") == 0)
        return sscanf(line, "%*s %*s %*s %*s %*s %*s %" SCNu64 "%n", inode, &end) == 1 && line[end]
                   ? text_format("unix socket%s", line + end)
                   : NULL;
    if (sscanf(line, "%*s %32[0-9A-F]:%x %32[0-9A-F]:%x %*s %*s %*s %*s %*s %*s %" SCNu64, local, &local_port,
               remote, &remote_port, inode) != 5)
        return NULL;
    AUTO_FREE char *from = format_endpoint(local, local_port);
    AUTO_FREE char *to = format_endpoint(remote, remote_port);
    return remote_port ? text_format("%s %s to %s", listing->label, from, to)
                       : text_format("%s %s", listing->label, from);
}

static void read_listing(struct listing *listing, struct task_id task)
{
    uint64_t start = clock_now();
    struct socket_name *name, *next;
    HASH_ITER (hh, listing->names, name, next) {
        HASH_DEL(listing->names, name);
        free(name->text);
        free(name);
    }
    AUTO_FREE char *table = procfs_read_all(task, listing->file);
    for (char *rest = table, *line; (line = strsep(&rest, "\n"));) {
        uint64_t inode;
        char *text = parse_socket(listing, line, &inode);
        if (text) {
            name = NEW(struct socket_name, .inode = inode, .text = text);
            HASH_ADD(hh, listing->names, inode, sizeof inode, name);
        }
    }
    listing->next_read = start + 100 * (clock_now() - start);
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
    for (struct listing *listing = listings; listing < listings + ARRAY_SIZE(listings); listing++) {
        if (strcmp(protocol, listing->protocol) != 0)
            continue;
        struct socket_name *name;
        HASH_FIND(hh, listing->names, &inode, sizeof inode, name);
        if (!name && (listing->namespace != namespace.st_ino || clock_now() >= listing->next_read)) {
            listing->namespace = namespace.st_ino;
            read_listing(listing, task);
            HASH_FIND(hh, listing->names, &inode, sizeof inode, name);
        }
        return name ? xstrdup(name->text) : text_format("%s socket %" PRIu64, listing->label, inode);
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
