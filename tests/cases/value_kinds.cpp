/* Every kind of value reads as gdb prints it. The text behind a pointer appears only when it is asked for.
 *
 * Build g++: g++ -O0 -g $SRC -o $OUT
 * Build clang++: clang++ -O0 -g $SRC -o $OUT
 * Build split: g++ -O0 -gdwarf-4 -gsplit-dwarf $SRC -o $OUT
 * Build types: g++ -O0 -g -gz -fdebug-types-section $SRC -o $OUT
 * Build m32: clang++ -O0 -g -m32 -nostdlib++ $SRC -o $OUT
 * Build strings: g++ -O0 -g $SRC -o $OUT
 * Options strings: --strings
 * Stack: texts < pointers < enums < floats < letters < integers < main@MAIN
 * Shows: integers \(small=-128 '\\200', half=65535, word=-2147483648, wide=18446744073709551615, yes=true, no=false\)
 * Shows: letters \(plain=97 'a', newline=10 '\\n', quote=39 '\\'', high=255 '\\377', nul=0 '\\000'\)
 * Shows: floats \(tenth=0.100000001, third=0.33333333333333331, huge=1e\+100, extended=-2.5\)
 * Shows: enums \(plain=app::LOW, scoped=app::Mode::Write, flags=\(FIRST \| THIRD \| unknown: 0x2\), unnamed=5\)
 * Shows: pointers \(null=0x0, element=0x\w+ <table\+8>, function=0x\w+ <spin>, pair=\.\.\., number=@0x\w+: 42, object=\.\.\.\)
 * Shows: texts \(words=0x\w+, wild=0x1, endless=0x\w+ <filler>\)
 * Shows strings: texts \(words=0x\w+ "a \\"b\\"\\n\\033 é", wild=0x1 <error: Cannot access memory at address 0x1>, endless=0x\w+ <filler> "x{200}"\.\.\.\)
 * Snapshots: 1
 */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

namespace app {
enum Level { LOW = -1, HIGH = 3 };
enum class Mode : unsigned char { Read, Write = 200 };
}
enum Flags : unsigned { FIRST = 1, THIRD = 4 };
enum Steps : int { ONE = 1, THREE = 3 };
struct Pair {
    int left, right;
};

static volatile int forever = 1;
int table[4];
char filler[300];

extern "C" void spin() {}

static void texts(const char *words, char *wild, const char *endless)
{
    puts("ready");
    fflush(stdout);
    while (forever) {
    }
}

static void pointers(void *null, int *element, void (*function)(), Pair pair, const int &number, Pair &object)
{
    texts("a \"b\"\n\033 é", (char *)1, filler);
}

static void enums(app::Level plain, app::Mode scoped, Flags flags, Steps unnamed)
{
    Pair pair = {1, 2};
    pointers(nullptr, &table[2], spin, pair, 42, pair);
}

static void floats(float tenth, double third, double huge, long double extended)
{
    enums(app::LOW, app::Mode::Write, Flags(7), Steps(5));
}

static void letters(char plain, char newline, char quote, unsigned char high, char nul)
{
    floats(0.1f, 1.0 / 3, 1e100, -2.5L);
}

static void integers(signed char small, unsigned short half, int word, unsigned long long wide, bool yes, bool no)
{
    letters('a', '\n', '\'', 255, 0);
}

int main()
{
    alarm(60);
    memset(filler, 'x', sizeof filler - 1);
    integers(SCHAR_MIN, USHRT_MAX, INT_MIN, ULLONG_MAX, true, false); // @MAIN
}
