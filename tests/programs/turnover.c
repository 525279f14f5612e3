/* Starts threads and processes without end. Each has a new name and a stack of its own, and lives for 30 ms.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { AT_ONCE = 8 };

static volatile long sink;

/* The bits of `path` choose between two call sites at each level. */
__attribute__((noipa)) static void descend(unsigned long path, int levels)
{
    if (!levels) {
        usleep(30000);
    } else if (path & 1) {
        descend(path >> 1, levels - 1);
        sink += 1;
    } else {
        descend(path >> 1, levels - 1);
        sink ^= 2;
    }
}

static void *live(void *number)
{
    char name[16];
    snprintf(name, sizeof name, "job-%lu", (unsigned long)number % 100000000);
    prctl(PR_SET_NAME, name);
    descend((unsigned long)number, 24);
    return NULL;
}

int main(void)
{
    dprintf(1, "ready\n");
    for (unsigned long number = 0;;) {
        pid_t child = fork();
        if (child == 0)
            _exit(live((void *)number) != NULL);
        pthread_t threads[AT_ONCE];
        for (int i = 0; i < AT_ONCE; i++)
            if (pthread_create(&threads[i], NULL, live, (void *)++number))
                return 1;
        for (int i = 0; i < AT_ONCE; i++)
            pthread_join(threads[i], NULL);
        waitpid(child, NULL, 0);
    }
}
