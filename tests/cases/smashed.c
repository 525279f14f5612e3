/* A stack that was overwritten, or that leads in a circle, is shown as far as it is valid, and says so.
 *
 * Build overwritten: gcc -O0 -g $SRC -o $OUT
 * Build m32: gcc -O0 -g -m32 $SRC -o $OUT
 * Build circle: gcc -O0 -g -DCIRCLE $SRC -o $OUT
 * Stack: spin@SPIN < smash@SMASH
 * Never: main
 * Shows: ^ +\(incomplete:
 * Lacks: ^#9
 */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static volatile int forever = 1;

static void spin(void)
{
    __asm__ volatile("1: cmpl $0, %0; jne 1b" : : "m"(forever)); /* @SPIN */
}

static void smash(void)
{
    void **frame = __builtin_frame_address(0);
#ifdef CIRCLE
    frame[0] = frame;
#else
    memset(frame, 'A', 128);
#endif
    puts("ready");
    fflush(stdout);
    spin(); /* @SMASH */
}

static void middle(void)
{
    smash();
}

int main(void)
{
    alarm(60);
    middle();
}
