/* Generated code in an anonymous mapping keeps a frame pointer and calls back into C, which does
 * not. Its name comes from /tmp/perf-PID.map, and the stack goes on through it to main.
 *
 * Build gcc: gcc -O2 -g $SRC -o $OUT
 * Build container: gcc -O2 -g -static $SRC -o $OUT && mkdir tmp
 * User container: root
 * Start container: unshare --pid --fork chroot . /jit_map | (read -r word && echo "$word $(pgrep -s 0 -x -o jit_map)")
 * Stack: callback@SPIN < jit_compiled_loop < enter@ENTER < main@MAIN
 * Never: jit_before jit_after
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const unsigned char machine_code[] = {
    0x55,                   /* push %rbp */
    0x48, 0x89, 0xe5,       /* mov %rsp, %rbp */
    0x48, 0x83, 0xec, 0x40, /* sub $64, %rsp */
    0xff, 0xd7,             /* call *%rdi */
    0xc9,                   /* leave */
    0xc3,                   /* ret */
};
static volatile int forever = 1, after;

static void callback(void)
{
    __asm__ volatile("1: cmpl $0, %0; jne 1b" : : "m"(forever)); /* @SPIN */
}

__attribute__((noipa)) static void enter(void *code)
{
    ((void (*)(void (*)(void)))code)(callback); /* @ENTER */
    after++;
}

/* A child outside the process group removes the file when this process ends, even by SIGKILL. */
static void remove_at_end(const char *path)
{
    int ends[2];
    char byte;

    if (pipe(ends) || fork())
        return;
    setsid();
    close(ends[1]);
    _exit(read(ends[0], &byte, 1) || unlink(path));
}

int main(void)
{
    char path[64], *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *code = page + 64;

    alarm(60);
    memcpy(code, machine_code, sizeof machine_code);
    mprotect(page, 4096, PROT_READ | PROT_EXEC);
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    remove_at_end(path);
    int map = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, 0644);
    dprintf(map, "%lx 40 jit_after\n", (unsigned long)code + sizeof machine_code);
    dprintf(map, "%lx %zx jit_compiled_loop\n", (unsigned long)code, sizeof machine_code);
    dprintf(map, "%lx 40 jit_before\n", (unsigned long)page);
    puts("ready");
    fflush(stdout);
    enter(code); /* @MAIN */
    return after;
}
