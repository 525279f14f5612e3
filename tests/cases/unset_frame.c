/* A trap stops a function in its prologue, where its slots still hold the arguments of an earlier call.
 *
 * Build gcc: gcc -O0 -g $SRC -o $OUT
 * Build clang: clang -O0 -g $SRC -o $OUT
 * Stack: ... < handler < * < victim(number=<optimized out>) < main@MAIN
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void handler(int signal_number)
{
    write(STDOUT_FILENO, "ready\n", 6);
    for (;;)
        pause();
}

__attribute__((aligned(4096))) static int victim(int number)
{
    return number + 1;
}

int main(void)
{
    static char stack[1 << 16];
    char *code = (char *)victim;

    alarm(60);
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGILL, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    mprotect(code, 4096, PROT_READ | PROT_WRITE | PROT_EXEC);
    victim(111);
    for (; code[0] != '\x89' || code[1] != '\x7d'; code++) /* mov %edi, slot(%rbp) */
        ;
    code[0] = 0x0f, code[1] = 0x0b; /* ud2 */
    return victim(222); /* @MAIN */
}
