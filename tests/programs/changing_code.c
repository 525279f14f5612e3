/* Runs two plugins in turn, each at the address that the other has just left; or, given a program, works for
 * a moment after SIGUSR1 and execs it. Built with -DPLUGIN=NAME, it is such a plugin. */
#include <dlfcn.h>
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define DISTINCT __attribute__((noipa))

#ifdef PLUGIN
void entry(void);

DISTINCT static unsigned long PLUGIN(unsigned long x)
{
    for (int n = 0; n < 20000000; n++)
        x = x * x + 1;
    return x;
}

void entry(void)
{
    volatile unsigned long result = PLUGIN(3);
    (void)result;
}
#else
static volatile sig_atomic_t told;

static void on_signal(int number)
{
    told = number;
}

static void run(const char *path)
{
    void *plugin = dlopen(path, RTLD_NOW);
    if (!plugin)
        errx(1, "%s", dlerror());
    ((void (*)(void))dlsym(plugin, "entry"))();
    dlclose(plugin);
}

DISTINCT static int run_red(void)
{
    run("./red.so");
    return told;
}

DISTINCT static int run_tan(void)
{
    run("./tan.so");
    return told;
}

DISTINCT static void before_exec(void)
{
    while (!told)
        continue;
}

int main(int count, char **arguments)
{
    alarm(120);
    signal(SIGUSR1, on_signal);
    dprintf(1, "ready\n");
    if (count > 1) {
        before_exec();
        execv(arguments[1], arguments + 1);
        err(1, "%s", arguments[1]);
    }
    while (!run_red() && !run_tan())
        continue;
}
#endif
