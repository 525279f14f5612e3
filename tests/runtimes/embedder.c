/* Embeds Python, and sleeps in a function of its own that Python calls. It needs no header of Python's. */
#include <stdio.h>
#include <unistd.h>

struct method_definition {
    const char *name;
    void *(*function)(void *self, void *arguments);
    int flags;
    const char *doc;
};

void Py_Initialize(void);
int PyRun_SimpleStringFlags(const char *source, void *flags);
void *PyImport_AddModule(const char *name);
int PyModule_AddFunctions(void *module, struct method_definition *functions);

static void *host_callback(void *self, void *arguments)
{
    (void)arguments;
    puts("ready");
    fflush(stdout);
    pause();
    return self;
}

static __attribute__((noinline)) int run_plugin(void)
{
    enum { NO_ARGUMENTS = 4 };
    static struct method_definition functions[] = {{"callback", host_callback, NO_ARGUMENTS}, {0}};
    PyModule_AddFunctions(PyImport_AddModule("__main__"), functions);
    return PyRun_SimpleStringFlags("def plugin():\n    callback()\nplugin()\n", NULL) != 0;
}

int main(void)
{
    Py_Initialize();
    return run_plugin() + 1;
}
