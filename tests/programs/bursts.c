/* Answers another process's pings with a few microseconds of work, and sleeps in between. The work is in
 * three equal parts, so each has a third of the time of the three. */
#include <stdio.h>
#include <unistd.h>

#define PART(name) \
    __attribute__((noipa)) static unsigned long name(unsigned long x) \
    { \
        for (int n = 0; n < 5000; n++) \
            x = x * x + 1; \
        return x; \
    }

PART(first_part)
PART(second_part)
PART(third_part)

int main(void)
{
    int ping[2], pong[2];
    char byte = 0;
    alarm(60);
    if (pipe(ping) || pipe(pong))
        return 1;
    if (fork() == 0) {
        close(pong[1]);
        while (write(ping[1], &byte, 1) == 1 && read(pong[0], &byte, 1) == 1)
            continue;
        return 0;
    }
    dprintf(1, "ready\n");
    while (read(ping[0], &byte, 1) == 1) {
        byte = (char)third_part(second_part(first_part(byte)));
        if (write(pong[1], &byte, 1) != 1)
            return 1;
    }
}
