/* In optimized code a value may be in a vector register, in two registers, folded into a constant, or known
 * only from the call. If tail calls may have re-entered a function, its call site's values are not used.
 *
 * Build gcc: gcc -O2 -g $SRC -o $OUT
 * Build dwarf4: gcc -O2 -gdwarf-4 -gz $SRC -o $OUT
 * Build dwp: gcc -O2 -g -gsplit-dwarf -c $SRC -o part.o && echo 'int other(int a) { return a; }' | gcc -O2 -g -gsplit-dwarf -xc -c - -o other.o && gcc part.o other.o -o $OUT && llvm-dwp -o $OUT.dwp other.dwo part.dwo && rm *.dwo
 * Build sup: gcc -O2 -g $SRC -o $OUT && cp $OUT twin && dwz -5 -r -m common.debug $OUT twin
 * Build split: gcc -O2 -g -gsplit-dwarf $SRC -o $OUT
 * Stack: spin(ratio=0.75, pieces=-36893488147419103232)@SPIN < folded(constant=-3) < changed < relayed < ping < main@MAIN
 * Shows: changed \(count=6, count@entry=5\)
 * Shows: relayed \(first=first@entry=4, scale=scale@entry=1.5\)
 * Shows: ping \(turns=<optimized out>\)
 */
#include <stdio.h>
#include <unistd.h>

#define NOIPA __attribute__((noipa))

static volatile int forever = 1, after;

NOIPA static void spin(double ratio, __int128 pieces)
{
    __asm__ volatile("1: cmpl $0, %0; jne 1b" : : "m"(forever), "x"(ratio), "r"(pieces)); /* @SPIN */
}

static inline __attribute__((always_inline)) void folded(int constant)
{
    spin(0.75, -((__int128)1 << 65));
    after += constant;
}

NOIPA static void changed(int count)
{
    count++;
    folded(-3);
    after = count;
}

NOIPA static void relayed(int first, double scale)
{
    changed(first + 1);
    after++;
}

static void pong(int turns);

NOIPA static void ping(int turns)
{
    if (turns) {
        pong(turns - 1);
        return;
    }
    relayed(4, 1.5);
    after++;
}

NOIPA static void pong(int turns)
{
    ping(turns);
}

int main(void)
{
    alarm(60);
    puts("ready");
    fflush(stdout);
    ping(3); /* @MAIN */
    return after;
}
