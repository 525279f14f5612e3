/* Decides from a transfer's descriptor, size and flags whether a ptrace stop can cut it short. */
#include "transfer.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/memory.h"
#include "hstack/base/text.h"
#include "hstack/capture/call_effects.h"
#include "hstack/os/open_files.h"
#include "hstack/os/process_memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/major.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

enum file_kind {
    FILE_UNKNOWN,
    FILE_REGULAR,   /* also a directory, a block device or /dev/null */
    FILE_ANONYMOUS, /* eventfd, timerfd, signalfd, inotify */
    FILE_PIPE,
    FILE_SOCKET,
    FILE_GENERATOR, /* /dev/zero, /dev/full, /dev/random, /dev/urandom */
    FILE_TERMINAL,
    FILE_DEVICE,
};

struct descriptor_path {
    char text[64];
};

static struct descriptor_path path_of(struct task_id task, int fd)
{
    struct descriptor_path path;
    snprintf(path.text, sizeof path.text, "/proc/%d/task/%d/fd/%d", task.pid, task.tid, fd);
    return path;
}

/* The numbers are those of the kernel's devices.txt. */
static enum file_kind device_kind(unsigned major, unsigned minor)
{
    enum { NULL_MINOR = 3, ZERO_MINOR = 5, FULL_MINOR = 7, URANDOM_MINOR = 9, USB_SERIAL_MAJOR = 188 };
    if (major == MEM_MAJOR && minor == NULL_MINOR)
        return FILE_REGULAR;
    if (major == MEM_MAJOR && (minor == ZERO_MINOR || (minor >= FULL_MINOR && minor <= URANDOM_MINOR)))
        return FILE_GENERATOR;
    bool is_pty = major >= UNIX98_PTY_SLAVE_MAJOR && major < UNIX98_PTY_SLAVE_MAJOR + UNIX98_PTY_MAJOR_COUNT;
    return is_pty || major == TTY_MAJOR || major == TTYAUX_MAJOR || major == USB_SERIAL_MAJOR ? FILE_TERMINAL
                                                                                              : FILE_DEVICE;
}

static enum file_kind kind_at(struct task_id task, int folder, const char *path)
{
    struct file_facts file;
    if (!descriptor_facts_at(task, folder, path, &file))
        return errno == EREMOTE ? FILE_REGULAR : FILE_UNKNOWN;
    switch (file.type) {
    case 0:
        return FILE_ANONYMOUS;
    case S_IFIFO:
        return FILE_PIPE;
    case S_IFSOCK:
        return FILE_SOCKET;
    case S_IFCHR:
        return device_kind(major(file.special), minor(file.special));
    default:
        return FILE_REGULAR;
    }
}

/* Flags that cannot be read are taken to be those of a blocking descriptor that is open for both. */
static unsigned long open_flags(struct task_id task, int fd)
{
    char name[32], text[128];
    snprintf(name, sizeof name, "fdinfo/%d", fd);
    return procfs_read(task, name, text, sizeof text) > 0 ? strtoul(procfs_field(text, "flags"), NULL, 8)
                                                          : O_RDWR;
}

/* Before Linux 5.15, every type of Unix socket has the protocol name "UNIX". */
static bool kernel_names_unix_streams(void)
{
    char protocol[32] = "";
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    fgetxattr(fd, "system.sockprotoname", protocol, sizeof protocol - 1);
    return strcmp(protocol, "UNIX-STREAM") == 0;
}

/* Such a socket moves a message whole or not at all. */
static bool is_datagram_socket(struct task_id task, int fd)
{
    char protocol[32] = "";
    getxattr(path_of(task, fd).text, "system.sockprotoname", protocol, sizeof protocol - 1);
    return strcmp(protocol, "UNIX") == 0
               ? kernel_names_unix_streams()
               : text_lists("UDP UDPv6 UDP-Lite UDPLITEv6 RAW RAWv6 PING PINGv6 NETLINK PACKET", protocol);
}

/* Reads the target's words, of 4 or 8 bytes each. */
static bool read_words(struct task_id task, const struct arch *arch, uint64_t address, uint64_t *words,
                       size_t count)
{
    size_t size = count * arch->word_size;
    if (process_memory_read(task.tid, address, words, size) != (ssize_t)size)
        return false;
    for (size_t i = count; arch->word_size == 4 && i-- > 0;) {
        uint32_t word;
        memcpy(&word, (const uint8_t *)words + i * sizeof word, sizeof word);
        words[i] = word;
    }
    return true;
}

static uint64_t iovecs_size(struct task_id task, const struct arch *arch, uint64_t address, uint64_t count)
{
    uint64_t words[2 * IOV_MAX], size = 0;
    if (count > IOV_MAX || !read_words(task, arch, address, words, 2 * count))
        return UINT64_MAX;
    for (size_t i = 0; i < count; i++)
        size += words[2 * i + 1];
    return size;
}

static uint64_t size_asked(struct task_id task, const struct arch *arch, const struct syscall_row *row,
                           const uint64_t *arguments)
{
    enum { MSG_IOV = 2, MSG_IOVLEN = 3 };
    uint64_t argument = arguments[row->size_argument], header[MSG_IOVLEN + 1];
    switch (row->size) {
    case SIZE_IN_IOVECS:
        return iovecs_size(task, arch, arguments[row->size_argument - 1], (uint32_t)argument);
    case SIZE_IN_MSGHDR:
        return read_words(task, arch, argument, header, ARRAY_SIZE(header))
                   ? iovecs_size(task, arch, header[MSG_IOV], header[MSG_IOVLEN])
                   : UINT64_MAX;
    case SIZE_IN_MESSAGES:
        return (uint32_t)argument;
    default:
        return argument;
    }
}

static bool socket_waits_midway(struct task_id task, int fd, const struct syscall_row *row, uint64_t size,
                                uint64_t flags)
{
    if (flags & MSG_DONTWAIT)
        return false;
    bool is_read = row->interruption == CALL_READS;
    if (row->size == SIZE_IN_MESSAGES && size > 1 && !(is_read && flags & MSG_WAITFORONE))
        return true;
    bool has_many_bytes = size > 1 || row->size == SIZE_IN_MESSAGES;
    return has_many_bytes && (!is_read || flags & MSG_WAITALL) && !is_datagram_socket(task, fd);
}

/* A short count is a usual result of a descriptor that does not block. */
static enum transfer_risk cuttable_if_blocking(struct task_id task, int fd)
{
    return open_flags(task, fd) & O_NONBLOCK ? TRANSFER_RESTARTS : TRANSFER_CUTTABLE;
}

static enum transfer_risk risk_of(struct task_id task, int fd, enum file_kind kind,
                                  const struct syscall_row *row, uint64_t size, uint64_t flags)
{
    /* A copy into a pipe moves what fits, and waits only before that. */
    if (row->interruption == CALL_COPIES)
        return kind == FILE_PIPE     ? TRANSFER_FAILS
               : kind == FILE_SOCKET ? cuttable_if_blocking(task, fd)
                                     : TRANSFER_CUTTABLE;
    switch (kind) {
    case FILE_REGULAR:
        return TRANSFER_COMPLETES;
    case FILE_ANONYMOUS:
        return TRANSFER_RESTARTS;
    case FILE_GENERATOR:
        return TRANSFER_REPEATABLE;
    case FILE_PIPE:
        return row->interruption == CALL_READS || size <= PIPE_BUF ? TRANSFER_RESTARTS
                                                                   : cuttable_if_blocking(task, fd);
    case FILE_SOCKET:
        return socket_waits_midway(task, fd, row, size, flags) && !(open_flags(task, fd) & O_NONBLOCK)
                   ? TRANSFER_CUTTABLE
                   : TRANSFER_FAILS;
    case FILE_TERMINAL:
        /* A read may be waiting for VMIN bytes, or for VTIME to pass. */
        return size <= 1 ? TRANSFER_FAILS : cuttable_if_blocking(task, fd);
    default:
        return cuttable_if_blocking(task, fd);
    }
}

struct transfer transfer_describe(struct task_id task, const struct snapshot *snapshot,
                                  const struct syscall_row *row)
{
    uint64_t arguments[SYSCALL_ARGUMENTS];
    memcpy(arguments, snapshot->call.arguments, sizeof arguments);
    if (arch_is_socketcall(snapshot->arch, &snapshot->call) &&
        !read_words(task, snapshot->arch, arguments[1], arguments, row->flags_argument + 1))
        return (struct transfer){.risk = TRANSFER_CUTTABLE, .is_on_socket = true, .size = UINT64_MAX};

    uint64_t size = size_asked(task, snapshot->arch, row, arguments);
    if (row->interruption == CALL_GETS_RANDOM)
        return (struct transfer){.risk = TRANSFER_REPEATABLE, .size = size};
    uint64_t flags = row->flags_argument ? arguments[row->flags_argument] : 0;
    int fd = (int)arguments[row->descriptor_argument];
    enum file_kind kind = kind_at(task, AT_FDCWD, path_of(task, fd).text);
    return (struct transfer){risk_of(task, fd, kind, row, size, flags), kind == FILE_SOCKET,
                             flags & MSG_WAITALL || row->size == SIZE_IN_MESSAGES, size};
}

static bool is_io_uring(int folder, const char *name)
{
    char link[32] = "";
    return readlinkat(folder, name, link, sizeof link - 1) > 0 && strcmp(link, "anon_inode:[io_uring]") == 0;
}

static void note_descriptor(struct cuttable_descriptors *found, struct task_id task, int folder,
                            const char *name)
{
    int fd = (int)strtol(name, NULL, 10);
    enum file_kind kind = kind_at(task, folder, name);
    found->uncounted |= kind == FILE_ANONYMOUS && is_io_uring(folder, name);
    if (kind != FILE_GENERATOR && kind != FILE_TERMINAL && kind != FILE_PIPE && kind != FILE_SOCKET)
        return;
    unsigned long flags = open_flags(task, fd);
    found->generator |= kind == FILE_GENERATOR && (flags & O_ACCMODE) != O_WRONLY;
    found->nonblocking_socket |= kind == FILE_SOCKET && flags & O_NONBLOCK;
    if (flags & O_NONBLOCK || (flags & O_ACCMODE) == O_RDONLY)
        return;
    found->terminal |= kind == FILE_TERMINAL;
    found->stream =
        found->stream || kind == FILE_PIPE || (kind == FILE_SOCKET && !is_datagram_socket(task, fd));
    found->uncounted |= kind == FILE_SOCKET && fd != STDOUT_FILENO && fd != STDERR_FILENO;
}

struct cuttable_descriptors cuttable_descriptors_find(struct task_id task)
{
    AUTO_CLOSE int folder = procfs_open(task, "fd");
    DIR *listing = folder < 0 ? NULL : fdopendir(folder);
    if (!listing)
        return ALL_CUTTABLE_DESCRIPTORS;
    take_fd(&folder);
    struct cuttable_descriptors found = {0};
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (entry->d_name[0] != '.')
            note_descriptor(&found, task, dirfd(listing), entry->d_name);
    closedir(listing);
    return found;
}
