/* One thread alternates about a microsecond of arithmetic with a cheap system call. A ptrace stop
 * sent from another CPU lands at the next system call, and so blames call_kernel for nearly
 * everything. Ends after 60 s.
 *
 *   gcc -D_GNU_SOURCE -O2 -g syscall_mix.c -o syscall_mix
 *
 * Right answer: call_kernel, with what it calls, has roughly 5-25% of the time and compute the rest.
 * The exact share depends on the machine. It is the Children column of
 *
 *   perf record -e cpu-clock --call-graph dwarf -p PID -- sleep 5 && perf report --children -g none
 *
 * run by a user who may sample the kernel; for any other, perf leaves the time in the kernel out.
 */
#include <stdio.h>
#include <unistd.h>

/* Not inlined, and not cloned under another name. */
#define DISTINCT __attribute__((noinline, noipa))

DISTINCT static unsigned long compute(unsigned long x)
{
    for (int n = 0; n < 700; n++)
        x = x * x + 1;
    return x;
}

DISTINCT static unsigned long call_kernel(unsigned long x)
{
    return x + getppid();
}

int main(void)
{
    alarm(60);
    dprintf(1, "ready\n");
    for (unsigned long x = 0;;)
        x = call_kernel(compute(x));
}
