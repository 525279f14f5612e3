/* Two libraries lie unpacked inside a larger file, at whole pages, and the second is mapped from there. The file
 * is a zip, or a program that they were appended to.
 *
 * Build zip: for v in DECOY REAL; do gcc -O2 -g -D$v -shared -fPIC -nostdlib -e enter $SRC -o $v.so || exit; done; printf 'PK\3\4' >archive && gcc -O2 -g $SRC -o $OUT
 * Build program: for v in DECOY REAL; do gcc -O2 -g -gz -fuse-ld=lld -D$v -shared -fPIC -nostdlib -e enter $SRC -o $v.so || exit; done; gcc -O2 -g $SRC -o $OUT && cp $OUT archive
 * Start: for v in DECOY REAL; do truncate -s %4096 archive && at=$(stat -c %s archive) && cat $v.so >>archive; done; rm *.so; exec $OUT $at
 * Stack: spin@SPIN < real(turns=7)@INNER < enter@ENTER < main@MAIN
 * Never: decoy
 */
#if defined(REAL) || defined(DECOY)
#ifdef DECOY
#define real decoy
#endif

__attribute__((noipa)) static int real(int (*back)(void), int turns)
{
    return back() + turns; /* @INNER */
}

int enter(int (*back)(void))
{
    return real(back, 7) + 1; /* @ENTER */
}
#else
#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static volatile int forever = 1;

static int spin(void)
{
    __asm__ volatile("1: cmpl $0, %0; jne 1b" : : "m"(forever)); /* @SPIN */
    return 0;
}

int main(int count, char **arguments)
{
    int archive = open("archive", O_RDONLY);
    off_t member = atol(arguments[count - 1]);
    char *base = mmap(NULL, 1 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    Elf64_Ehdr header;
    Elf64_Phdr segment;

    alarm(60);
    if (pread(archive, &header, sizeof header, member) < 0)
        return 1;
    for (int i = 0; i < header.e_phnum; i++) {
        if (pread(archive, &segment, sizeof segment, member + header.e_phoff + i * sizeof segment) < 0)
            return 1;
        size_t within = segment.p_vaddr % 4096;
        if (segment.p_type == PT_LOAD && segment.p_filesz)
            mmap(base + segment.p_vaddr - within, segment.p_filesz + within,
                 PROT_READ | (segment.p_flags & PF_X ? PROT_EXEC : 0), MAP_PRIVATE | MAP_FIXED, archive,
                 member + segment.p_offset - within);
    }
    dprintf(1, "ready\n");
    return ((int (*)(int (*)(void)))(base + header.e_entry))(spin) + 1; /* @MAIN */
}
#endif
