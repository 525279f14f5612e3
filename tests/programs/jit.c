/* A JIT that puts "old" at one address and calls it from first(), and then "new" from second(). Neither keeps
 * a frame pointer, and their frames differ. It lists them in a perf map or a jitdump file.
 *
 *     jit map|dump [MILLISECONDS]    each runs for that much CPU time, or else until SIGUSR1
 */
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* sub $N,%rsp; 1: dec %rdi; jnz 1b; add $N,%rsp; ret */
#define CODE(n) "\x48\x83\xec" n "\x48\xff\xcf\x75\xfb\x48\x83\xc4" n "\xc3"
enum { CODE_SIZE = sizeof CODE("\x08") };

static volatile sig_atomic_t signals;
static int list, is_dump;
static long milliseconds;
static char *page;

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

static void append(const void *bytes, size_t size)
{
    if (write(list, bytes, size) != (ssize_t)size)
        exit(1);
}

static void open_list(void)
{
    char path[64];
    snprintf(path, sizeof path, is_dump ? "jit-%d.dump" : "/tmp/perf-%d.map", getpid());
    list = open(path, O_RDWR | O_CREAT | O_TRUNC | O_NOFOLLOW, 0644);
    if (!is_dump)
        return;
    append((uint32_t[]){0x4a695444, 1, 40, 62, 0, getpid()}, 24);
    append((uint64_t[]){now(), 0}, 16);
    if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, list, 0) == MAP_FAILED)
        exit(1);
}

static void generate(const char *name, const char *code)
{
    memcpy(page, code, CODE_SIZE);
    if (is_dump) {
        append((uint32_t[]){0, 56 + strlen(name) + 1 + CODE_SIZE}, 8);
        append((uint64_t[]){now()}, 8);
        append((uint32_t[]){getpid(), getpid()}, 8);
        append((uint64_t[]){(uintptr_t)page, (uintptr_t)page, CODE_SIZE, name[0]}, 32);
        append(name, strlen(name) + 1);
        append(code, CODE_SIZE);
    } else {
        dprintf(list, "%lx %x %s\n", (unsigned long)page, CODE_SIZE, name);
    }
}

static int is_in_phase(int phase)
{
    return milliseconds ? clock() < phase * milliseconds * (CLOCKS_PER_SEC / 1000) : signals < phase;
}

__attribute__((noipa)) static void first(void)
{
    while (is_in_phase(1))
        ((void (*)(long))page)(1000000);
}

__attribute__((noipa)) static void second(void)
{
    while (is_in_phase(2))
        ((void (*)(long))page)(1000000);
}

static void on_signal(int number)
{
    signals += number == SIGUSR1;
}

int main(int count, char **arguments)
{
    is_dump = count > 1 && strcmp(arguments[1], "dump") == 0;
    milliseconds = count > 2 ? strtol(arguments[2], NULL, 10) : 0;
    page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    alarm(120);
    signal(SIGUSR1, on_signal);
    open_list();
    generate("old", CODE("\x08"));
    dprintf(1, "ready %d\n", getpid());
    first();
    generate("new", CODE("\x28"));
    second();
    return 0;
}
