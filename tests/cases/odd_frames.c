/* Frames that are realigned, of varying size, or megabytes large, in a running thread and a sleeping one.
 *
 * Build gcc: gcc -O2 -g $SRC -o $OUT
 * Build clang: clang -O2 -g $SRC -o $OUT
 * Build m32: gcc -O2 -g -m32 $SRC -o $OUT
 * Build sleeping: gcc -O2 -g -DSLEEPING $SRC -o $OUT
 * Stack: ... < bottom < huge@HUGE < varying@VARYING < realigned@REALIGNED < main@MAIN
 */
#include <stdio.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define KEEP(array) __asm__ volatile("" : : "r"(array) : "memory")

static volatile int forever = 1, size = 1000;

NOINLINE static void bottom(void)
{
    puts("ready");
    fflush(stdout);
    while (forever) {
#ifdef SLEEPING
        pause();
#endif
    }
}

NOINLINE static void huge(void)
{
    char array[3 << 20];
    bottom(); /* @HUGE */
    KEEP(array);
}

NOINLINE static void varying(void)
{
    char *array = __builtin_alloca(size);
    huge(); /* @VARYING */
    KEEP(array);
}

/* With both, gcc reaches the caller through a pointer that it saves in the frame. */
NOINLINE static void realigned(void)
{
    _Alignas(256) char aligned[256];
    char *array = __builtin_alloca(size);
    varying(); /* @REALIGNED */
    KEEP(aligned);
    KEEP(array);
}

int main(void)
{
    alarm(60);
    realigned(); /* @MAIN */
    return forever;
}
