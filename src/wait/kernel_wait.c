/* Reads a thread's wchan, and compares it with the file that its descriptor leads to now. */
#include "kernel_wait.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/os/open_files.h"
#include "hstack/wait/wait.h"

#include <fcntl.h>
#include <sys/stat.h>

enum kernel_wait kernel_wait_read(struct task_id task)
{
    static const char *const functions[] = {
        [SLEEPS_ON_EMPTY_PIPE] = "pipe_read anon_pipe_read pipe_wait_readable",
        [SLEEPS_ON_FULL_PIPE] = "pipe_write anon_pipe_write pipe_wait_writable",
        [SLEEPS_ON_SOCKET] = ("sk_wait_data sk_stream_wait_memory inet_csk_accept unix_stream_data_wait "
                              "unix_stream_read_generic sock_alloc_send_pskb"),
        [SLEEPS_ON_SOCKET_OR_DEVICE] = "wait_woken",
        [SLEEPS_IN_FIFO_OPEN] = "wait_for_partner fifo_open",
    };
    char function[64];
    procfs_read(task, "wchan", function, sizeof function);
    function[strcspn(function, ".")] = '\0'; /* the compiler's .isra.0 */
    for (size_t wait = SLEEPS_ELSEWHERE + 1; wait < ARRAY_SIZE(functions); wait++)
        if (text_lists(functions[wait], function))
            return wait;
    return SLEEPS_ELSEWHERE;
}

bool descriptor_is_replaced(struct task_id task, int fd)
{
    enum kernel_wait wait = kernel_wait_read(task);
    struct file_facts file;
    if (!descriptor_facts(task, fd, &file))
        return true;
    if (wait == SLEEPS_ELSEWHERE || wait == SLEEPS_IN_FIFO_OPEN)
        return false;
    if (wait == SLEEPS_ON_SOCKET)
        return file.type != S_IFSOCK;
    if (wait == SLEEPS_ON_SOCKET_OR_DEVICE)
        return file.type == S_IFIFO || (file.device && (file.type == S_IFREG || file.type == S_IFDIR));
    struct file_user user = {.task = task, .fd = fd};
    bool fits =
        file.type == S_IFIFO && file_user_may(&user, wait == SLEEPS_ON_FULL_PIPE ? O_WRONLY : O_RDONLY);
    free(user.info);
    return !fits;
}
