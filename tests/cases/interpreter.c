/* The JVM's interpreter enters a method by pushing a return address and jumping.
 *
 * Build gcc: gcc -O2 -g $SRC -o $OUT
 * Stack: spin@SPIN < [?][?] < [?][?] < main@MAIN
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static volatile int forever = 1;

static void spin(void)
{
    while (forever) {} /* @SPIN */
}

int main(void)
{
    static const char code[] = "\x55\x48\x89\xe5"             /* push %rbp; mov %rsp, %rbp */
                               "\x48\x8d\x05\x03\x00\x00\x00" /* lea back(%rip), %rax */
                               "\x50\xeb\x02"                 /* push %rax; jmp method */
                               "\x5d\xc3"                     /* back: pop %rbp; ret */
                               "\x55\x48\x89\xe5"             /* method: push %rbp; mov %rsp, %rbp */
                               "\xff\xd7\x5d\xc3";            /* call *%rdi; pop %rbp; ret */
    void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof code);
    alarm(60);
    dprintf(1, "ready\n");
    ((void (*)(void (*)(void)))page)(spin); /* @MAIN */
    return 0;
}
