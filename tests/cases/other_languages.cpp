// DWARF's language decides how a name is read. These builds relabel C++ as Fortran or Ada, so that they need
// no compiler of either; languages/ has the real programs.
//
// Build fortran: g++ -g -S -dA $SRC -o a.s && sed -i '/# DW_AT_language/s/0x[0-9a-f]*/0x23/' a.s && g++ a.s -o $OUT
// Build ada: g++ -g -S -dA $SRC -o a.s && sed -i '/# DW_AT_language/s/0x[0-9a-f]*/0xd/' a.s && g++ a.s -o $OUT
// Build gnat_symbols: g++ -DGNAT $SRC -o $OUT
// Build c_symbols: g++ $SRC -o $OUT
// Stack fortran: solver::relax@SPIN < app__engine__spin__2 < main
// Stack ada: relax@SPIN < app.engine.spin < main
// Stack gnat_symbols: relax_ < app.engine.spin < main
// Stack c_symbols: relax_ < app__engine__spin__2 < main
#include <stdio.h>
#include <unistd.h>

static volatile int forever = 1;

namespace solver {
void relax() __asm__("relax_");

void relax()
{
    __asm__ volatile("1: cmpl $0, %0; jne 1b" : : "m"(forever)); // @SPIN
}
} // namespace solver

extern "C" void app__engine__spin__2()
{
    solver::relax();
}

#ifdef GNAT
extern "C" void adainit()
{
}
#endif

int main()
{
    alarm(60);
    dprintf(1, "ready\n");
    app__engine__spin__2();
    return 0;
}
