/* Spends nearly all of its time in libc's strlen, called from one line. Ends after 60 s. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static char text[1 << 20];
static char *volatile unknown_text = text;
static volatile size_t total;

__attribute__((noinline)) static void measure(void)
{
    total += strlen(unknown_text); /* @STRLEN */
}

int main(int count, char **arguments)
{
    (void)arguments;
    alarm(60);
    memset(text, 'a', sizeof text - count);
    dprintf(1, "ready\n");
    for (;;)
        measure();
}
