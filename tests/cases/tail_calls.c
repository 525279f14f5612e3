/* A tail call leaves no frame. It is shown where only one chain of them can have led here, and not otherwise.
 *
 * Build gcc: gcc -O2 -g $SRC -o $OUT
 * Build dwarf4: gcc -O2 -gdwarf-4 $SRC -o $OUT
 * Build clang: clang -O2 -g $SRC -o $OUT
 * Build library: gcc -O2 -g -shared -fPIC -Dmain=unused $SRC -o libtail.so && gcc -O2 -g -DMAIN_ONLY $SRC $PWD/libtail.so -o $OUT
 * Stack: spin@SPIN < joined@JOINED < last(step=3)@LAST < second@SECOND < first@FIRST < main@MAIN
 * Stack clang: spin@SPIN < joined@JOINED < last@LAST < second@SECOND < first@FIRST < main@MAIN
 * Never: left right unseen
 */
#include <stdio.h>
#include <unistd.h>

void first(int step);

#ifndef MAIN_ONLY
#define NOINLINE __attribute__((noinline, visibility("protected")))

static volatile int forever = 1, after;

NOINLINE void spin(void)
{
    __asm__ volatile("1: cmpl $0, %0; jne 1b" : : "m"(forever)); /* @SPIN */
}

/* The jump through a pointer could have led to spin as well. */
void (*volatile anywhere)(void);
NOINLINE void unseen(void)
{
    if (anywhere)
        anywhere();
    else
        spin();
}

NOINLINE void joined(void)
{
    unseen(); /* @JOINED */
    after++;
}

NOINLINE void left(void)
{
    after = 1;
    joined();
}

NOINLINE void right(void)
{
    after = 2;
    joined();
}

NOINLINE void left_or_right(void)
{
    if (forever)
        left();
    else
        right();
}

NOINLINE void last(int step)
{
    after = step;
    left_or_right(); /* @LAST */
    after++;
}

NOINLINE void second(int step)
{
    last(step + 1); /* @SECOND */
}

NOINLINE void first(int step)
{
    second(step + 1); /* @FIRST */
}
#endif

int main(void)
{
    alarm(60);
    puts("ready");
    fflush(stdout);
    first(1); /* @MAIN */
    return getpid();
}
