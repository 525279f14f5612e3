/* Spends its time in long reads of /dev/urandom or, with an argument, in long writes to a pipe. A ptrace stop
 * cuts either short. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static char buffer[1 << 20];

__attribute__((noipa)) static void transfer(int fd, int writes)
{
    ssize_t moved =
        writes ? write(fd, buffer, sizeof buffer) : read(fd, buffer, sizeof buffer); /* @TRANSFER */
    if (moved != sizeof buffer)
        dprintf(1, "harmed: moved %zd bytes\n", moved);
}

int main(int count, char **arguments)
{
    (void)arguments;
    int ends[2], writes = count > 1;
    alarm(120);
    if (pipe(ends))
        err(1, "pipe");
    if (writes && fork() == 0) {
        close(ends[1]);
        while (read(ends[0], buffer, sizeof buffer) > 0)
            continue;
        return 0;
    }
    int fd = writes ? ends[1] : open("/dev/urandom", O_RDONLY);
    while (clock() < CLOCKS_PER_SEC / 10)
        transfer(fd, writes);
    dprintf(1, "ready\n");
    for (;;)
        transfer(fd, writes);
}
