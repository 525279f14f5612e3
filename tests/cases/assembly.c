/* A function of assembly without a size extends to the next symbol, and no further. Of a function's several
 * names, the plainest is shown. Control characters in a name are escaped.
 *
 * Build gcc: gcc -O2 $SRC -o $OUT && objcopy --redefine-sym "odd=$(printf 'odd\033[2J\n#9 name')" $OUT
 * Build unnamed: gcc -O2 $SRC -o $OUT && objcopy --strip-symbol=plain --strip-symbol=__plain_alias $OUT
 * Stack: sizeless < plain < odd\x1b* < main
 * Stack unnamed: sizeless < [?][?] < odd < main
 * Lacks: \x1b|^#9
 */
#include <stdio.h>
#include <unistd.h>

void plain(void);

__asm__(".text\n"
        "sizeless: .cfi_startproc; nop; 1: jmp 1b; .cfi_endproc\n"
        ".globl __plain_alias; .type __plain_alias, @function; .type plain, @function\n"
        "__plain_alias: plain: .cfi_startproc; call sizeless; ret; .cfi_endproc\n"
        ".size plain, . - plain; .size __plain_alias, . - plain\n");

__attribute__((noipa)) static int odd(void)
{
    plain();
    return 1;
}

int main(void)
{
    alarm(60);
    puts("ready");
    fflush(stdout);
    return odd() + 1;
}
