/* Loads ./0.so to ./N.so and sleeps in each in turn. With -DLIBRARY, it is such a library. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef LIBRARY
void work(void);

void work(void)
{
    while (usleep(5000))
        continue;
}
#else
int main(int count, char **arguments)
{
    static void (*functions[4096])(void);
    long last = strtol(arguments[count - 1], NULL, 10);
    for (long i = 0; i <= last; i++) {
        char path[32];
        snprintf(path, sizeof path, "./%ld.so", i);
        functions[i] = (void (*)(void))dlsym(dlopen(path, RTLD_NOW), "work");
    }
    alarm(120);
    dprintf(1, "ready\n");
    for (long i = 0;; i = i < last ? i + 1 : 0)
        functions[i]();
}
#endif
