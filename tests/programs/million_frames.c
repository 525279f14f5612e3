/* Recurses 1,000,000 frames deep on a thread's stack, and then sleeps, or with an argument spins. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static volatile int spins, after;

__attribute__((noipa)) static void descend(int depth)
{
    if (depth < 1000000) {
        descend(depth + 1);
    } else {
        dprintf(1, "ready\n");
        while (spins || pause())
            continue;
    }
    after += depth;
}

static void *run(void *unused)
{
    descend(1);
    return unused;
}

int main(int count, char **arguments)
{
    pthread_t thread;
    pthread_attr_t attributes;
    (void)arguments;
    spins = count > 1;
    alarm(120);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 128 << 20);
    return pthread_create(&thread, &attributes, run, NULL) || pthread_join(thread, NULL);
}
