/* One small program, built the ways that people build theirs. Inlined calls are frames, and a
 * caller's line is that of the call, not of the instruction after it.
 *
 * Build gcc: gcc -O2 -g $SRC -o $OUT
 * Build dwarf4: gcc -O2 -gdwarf-4 -no-pie $SRC -o $OUT
 * Build clang: clang -O2 -g $SRC -o $OUT
 * Build lld: clang -O2 -g -fuse-ld=lld $SRC -o $OUT
 * Build mold: gcc -O2 -g -fuse-ld=mold $SRC -o $OUT
 * Build static: gcc -O2 -g -static $SRC -o $OUT
 * Build lto: gcc -O2 -g -flto $SRC -o $OUT
 * Build split: gcc -O2 -g -gsplit-dwarf $SRC -o $OUT
 * Build zlib: gcc -O2 -g -gz $SRC -o $OUT
 * Build debugframe: gcc -O2 -g -fno-asynchronous-unwind-tables $SRC -o $OUT
 * Build debuglink: gcc -O2 -g $SRC -o $OUT && objcopy --only-keep-debug $OUT $OUT.debug && strip $OUT && objcopy --add-gnu-debuglink=$OUT.debug $OUT
 * Build dwz: gcc -O2 -g $SRC -o $OUT && cp $OUT twin && dwz -m $PWD/common.debug $OUT twin
 * Build gold: gcc -O2 -g -fuse-ld=gold $SRC -o $OUT
 * Build staticpie: gcc -O2 -g -static-pie $SRC -o $OUT
 * Build O0: gcc -O0 -g $SRC -o $OUT
 * Build O1: gcc -O1 -g $SRC -o $OUT
 * Build O3: gcc -O3 -g3 $SRC -o $OUT
 * Build g1: gcc -Os -g1 $SRC -o $OUT
 * Build clangO0: clang -O0 -g $SRC -o $OUT
 * Build clanglto: clang -O3 -gdwarf-4 -flto=thin -fuse-ld=lld $SRC -o $OUT
 * Build m32: gcc -O2 -g -m32 $SRC -o $OUT
 * Build m32static: clang -O2 -g -m32 -static $SRC -o $OUT
 * Build dwarf2: gcc -O2 -gdwarf-2 $SRC -o $OUT
 * Build dwarf64: gcc -O2 -g -gdwarf64 -gz $SRC -o $OUT
 * Build split4: gcc -O2 -gdwarf-4 -gsplit-dwarf $SRC -o $OUT
 * Build dwp4: gcc -O2 -gdwarf-4 -gsplit-dwarf -c $SRC -o part.o && echo 'int other;' | gcc -gdwarf-4 -gsplit-dwarf -xc -c - -o other.o && gcc part.o other.o -o $OUT && dwp -o $OUT.dwp other.dwo part.dwo && rm *.dwo
 * Build skeletoncalls: clang -O2 -gdwarf-4 -gsplit-dwarf -fsplit-dwarf-inlining -c $SRC -o part.o && clang part.o -o $OUT && dwp -o $OUT.dwp part.dwo && rm part.dwo
 * Build clangsplit: clang -O2 -g -gsplit-dwarf -c $SRC -o part.o && clang part.o -o $OUT
 * Build zdebug: gcc -O2 -g $SRC -o $OUT && objcopy --compress-debug-sections=zlib-gnu $OUT
 * Build zstd: gcc -O2 -g $SRC -o $OUT && objcopy --compress-debug-sections=zstd $OUT
 * Build mixed: echo 'int other(void) { return 1; }' >other.c && gcc -g -c other.c && clang -O2 -g other.o $SRC -o $OUT
 * Build dropped: (echo 'void dropped(void) {'; yes '__asm__("nop");' | head -n 9000; echo '}') >other.c && gcc -O2 -g -ffunction-sections -Wl,--gc-sections -include other.c $SRC -o $OUT
 * Lacks: incomplete|hstack:
 * Stack: spin@SPIN < inner@INNER < outer@OUTER < work@WORK < main@MAIN
 */
#include <stdio.h>
#include <unistd.h>

static volatile int forever = 1, after;

static inline __attribute__((always_inline)) void spin(void)
{
    __asm__ volatile("1: cmpl $0, %0; jne 1b" : : "m"(forever)); /* @SPIN */
}

static inline __attribute__((always_inline)) void inner(void)
{
    spin(); /* @INNER */
    after++;
}

__attribute__((noinline)) static void outer(void)
{
    inner(); /* @OUTER */
    after++;
}

static inline __attribute__((always_inline)) void work(void)
{
    outer(); /* @WORK */
    after++;
}

int main(void)
{
    alarm(60);
    puts("ready");
    fflush(stdout);
    work(); /* @MAIN */
    return after;
}
