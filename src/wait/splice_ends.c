/* Finds the other end of a call that moves data between two descriptors, or that opens a FIFO. */
#include "ends.h"
#include "kernel_wait.h"

#include "hstack/base/text.h"

#include <fcntl.h>
#include <sys/stat.h>

static mode_t type_of(const struct sleeper *sleeper, int fd)
{
    struct file_facts file = {0};
    descriptor_facts(sleeper->task, fd, &file);
    return file.type;
}

/* Such a call can wait for either descriptor, and only the kernel's function tells for which. */
struct other_end splice_end_find(struct end_search *search, const struct sleeper *sleeper)
{
    struct spliced ends = spliced_descriptors(sleeper->wait->call, &sleeper->call);
    enum kernel_wait wait = kernel_wait_read(sleeper->task);
    bool is_on_socket = wait == SLEEPS_ON_SOCKET || wait == SLEEPS_ON_SOCKET_OR_DEVICE;
    if (wait == SLEEPS_ON_FULL_PIPE || (is_on_socket && type_of(sleeper, ends.output) == S_IFSOCK))
        return descriptor_end_find(search, sleeper, ends.output, O_WRONLY);
    if (wait == SLEEPS_ON_EMPTY_PIPE || (is_on_socket && type_of(sleeper, ends.input) == S_IFSOCK))
        return descriptor_end_find(search, sleeper, ends.input, O_RDONLY);
    return (struct other_end){0};
}

/* The call would have returned if any process had the other end open. */
struct other_end opened_end_find(const struct sleeper *sleeper, enum syscall_object object)
{
    if (kernel_wait_read(sleeper->task) != SLEEPS_IN_FIFO_OPEN)
        return (struct other_end){0};
    uint64_t flags = sleeper->call.arguments[object == ON_PATH_AT ? 2 : 1];
    if (strcmp(sleeper->wait->call, "creat") == 0)
        flags = O_WRONLY;
    else if (strcmp(sleeper->wait->call, "openat2") == 0 &&
             !address_space_read(sleeper->space, flags, &flags, sizeof flags))
        return (struct other_end){0};
    return (struct other_end){text_intern((flags & O_ACCMODE) == O_WRONLY
                                              ? "it is a FIFO, which no process has open for reading"
                                              : "it is a FIFO, which no process has open for writing")};
}
