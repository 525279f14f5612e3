/* No frame keeps `token`: each has it only as its caller passed it, back to main. clang describes a bool
 * that it has widened by converting the register.
 *
 * Build gcc: gcc -O2 -g $SRC -o $OUT
 * Build clang: clang -O2 -g $SRC -o $OUT
 * Stack: spin < descend < descend < ... < main
 * Shows gcc: ^#1 .* descend \(token=token@entry=4711\)
 * Shows clang: spin \(wide=true, narrow=-3\)
 */
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#ifdef __clang__
#define DISTINCT __attribute__((noinline))
#else
#define DISTINCT __attribute__((noipa))
#endif

volatile int forever = 1, left = 1500;
volatile long sink;

DISTINCT void spin(bool wide, short narrow)
{
    while (forever) {
        sink = wide;
        sink = narrow;
    }
}

DISTINCT void descend(int token)
{
    if (left--)
        descend(token);
    else
        spin(token > 0, (short)(token - 4714));
    sink++;
}

int main(void)
{
    alarm(60);
    dprintf(1, "ready\n");
    descend(4711);
    return 0;
}
