#include "futex.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"

#include <limits.h>
#include <poll.h>

enum { DESCRIPTORS_SHOWN = 3, DESCRIPTORS_READ = 1024 };

struct descriptors {
    int shown[DESCRIPTORS_SHOWN];
    size_t count;
};

static void add_descriptor(struct descriptors *descriptors, int fd)
{
    if (fd >= 0 && descriptors->count++ < DESCRIPTORS_SHOWN)
        descriptors->shown[descriptors->count - 1] = fd;
}

static void add_polled(struct descriptors *descriptors, struct address_space *space, uint64_t address,
                       uint32_t count)
{
    struct pollfd polled[DESCRIPTORS_READ];
    if (count <= DESCRIPTORS_READ && address_space_read(space, address, polled, count * sizeof *polled))
        for (uint32_t i = 0; i < count; i++)
            add_descriptor(descriptors, polled[i].fd);
}

static void add_selected(struct descriptors *descriptors, struct address_space *space,
                         const uint64_t *arguments)
{
    uint8_t readable[DESCRIPTORS_READ / CHAR_BIT] = {0}, writable[sizeof readable] = {0};
    uint32_t count = MIN((uint32_t)arguments[0], DESCRIPTORS_READ);
    address_space_read(space, arguments[1], readable, howmany(count, CHAR_BIT));
    address_space_read(space, arguments[2], writable, howmany(count, CHAR_BIT));
    for (uint32_t fd = 0; fd < count; fd++)
        if (isset(readable, fd) || isset(writable, fd))
            add_descriptor(descriptors, (int)fd);
}

static struct descriptors descriptors_of(struct address_space *space, const struct snapshot *snapshot,
                                         const char *call)
{
    const uint64_t *arguments = snapshot->call.arguments;
    struct descriptors descriptors = {0};
    uint32_t first;
    if (strcmp(snapshot->arch->syscall_names[snapshot->call.number], "socketcall") == 0) {
        if (address_space_read(space, arguments[1], &first, sizeof first))
            add_descriptor(&descriptors, (int)first);
    } else if (text_lists("poll ppoll", call)) {
        add_polled(&descriptors, space, arguments[0], (uint32_t)arguments[1]);
    } else if (text_lists("select _newselect pselect6", call)) {
        add_selected(&descriptors, space, arguments);
    } else if (text_lists("read readv pread64 preadv preadv2 write writev pwrite64 pwritev pwritev2 recvfrom "
                          "recvmsg recvmmsg "
                          "sendto sendmsg sendmmsg accept accept4 connect epoll_wait epoll_pwait "
                          "epoll_pwait2 io_uring_enter "
                          "flock fcntl fcntl64 ioctl fsync fdatasync syncfs sync_file_range fallocate "
                          "ftruncate getdents64 "
                          "sendfile splice tee vmsplice copy_file_range mq_timedreceive mq_timedsend",
                          call)) {
        add_descriptor(&descriptors, (int)arguments[0]);
    }
    return descriptors;
}

static char *name_descriptors(struct address_space *space, const struct descriptors *descriptors)
{
    char *text = xstrdup("");
    for (size_t i = 0; i < MIN(descriptors->count, DESCRIPTORS_SHOWN); i++) {
        int fd = descriptors->shown[i];
        AUTO_FREE char *what =
            space->operations->describe_descriptor ? space->operations->describe_descriptor(space, fd) : NULL;
        AUTO_FREE char *before = text;
        text = text_format(what ? "%s%sfd %d (%s)" : "%s%sfd %d", before, i ? ", " : "", fd, what);
    }
    if (descriptors->count <= DESCRIPTORS_SHOWN)
        return text;
    AUTO_FREE char *shown = text;
    return text_format("%s and %zu more", shown, descriptors->count - DESCRIPTORS_SHOWN);
}

/* An open waits for a FIFO's other end, or for a dead server. */
static char *name_opened_path(struct address_space *space, const struct snapshot *snapshot, const char *call)
{
    char path[PATH_MAX] = "";
    if (!text_lists("open openat openat2", call) || !space->operations->read)
        return NULL;
    space->operations->read(space, snapshot->call.arguments[strcmp(call, "open") != 0], path,
                            sizeof path - 1);
    return *path ? xstrdup(path) : NULL;
}

struct wait wait_explain(struct code_map *map, const struct snapshot *snapshot, const struct trace *trace,
                         struct thread_finder *finder)
{
    struct wait wait = {.kind = WAIT_CALL,
                        .call = text_intern(arch_call_name(snapshot->arch, &snapshot->call))};
    if (!wait.call)
        return wait;
    if (text_lists("futex restart_syscall", wait.call)) {
        futex_explain(&wait, map, snapshot, trace, finder);
        return wait;
    }

    struct address_space *space = code_map_space(map);
    struct descriptors descriptors = descriptors_of(space, snapshot, wait.call);
    AUTO_FREE char *object = descriptors.count ? name_descriptors(space, &descriptors)
                                               : name_opened_path(space, snapshot, wait.call);
    if (object) {
        wait.kind = WAIT_DESCRIPTOR;
        wait.object = text_intern(object);
    }
    return wait;
}
