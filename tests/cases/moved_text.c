/* The program copies its code to other memory at the same address, as servers do to get huge pages. With
 * -z noseparate-code its ELF header moves too, and only the data segment still names the file.
 *
 * Build anonymous: gcc -O2 -g -Wl,-z,now $SRC -o $OUT
 * Build memfd: gcc -O2 -g -Wl,-z,now -DFILE='memfd_create("text", 0)' $SRC -o $OUT
 * Build header: gcc -O2 -g -Wl,-z,now,-z,noseparate-code $SRC -o $OUT
 * Build headerfd: gcc -O2 -g -no-pie -Wl,-z,now,-z,noseparate-code -DFILE='memfd_create("text", 0)' $SRC -o $OUT
 * Build unlinked: gcc -O2 -g -fuse-ld=lld -Wl,-z,now -DFILE='open(".", O_TMPFILE | O_RDWR, 0700)' $SRC -o $OUT
 * User unlinked: ordinary
 * Stack: spin(turns=7)@SPIN < main@MAIN
 * Lacks: hstack:
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static volatile int forever = 1, after;

__attribute__((noipa)) static void spin(int turns)
{
    __asm__ volatile("1: cmpl $0, %0; jne 1b" : : "m"(forever), "r"(turns)); /* @SPIN */
    after += turns;
}

static int move(char *code, size_t size)
{
#ifdef FILE
    int fd = FILE;
    return write(fd, code, size) < 0 ||
           mmap(code, size, PROT_READ | PROT_EXEC, MAP_SHARED | MAP_FIXED, fd, 0) == MAP_FAILED || close(fd);
#else
    char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(copy, code, size);
    return mprotect(copy, size, PROT_READ | PROT_EXEC) ||
           mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, code) == MAP_FAILED;
#endif
}

/* The program comes first. Any result but 0 ends the search. */
static int move_code(struct dl_phdr_info *file, size_t size, void *context)
{
    const ElfW(Phdr) *segment = file->dlpi_phdr;
    (void)size, (void)context;
    while (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
        segment++;
    ElfW(Addr) start = file->dlpi_addr + segment->p_vaddr, end = start + segment->p_memsz;
    return move((char *)(start & -4096), ((end + 4095) & -4096) - (start & -4096)) ? -1 : 1;
}

int main(void)
{
    alarm(60);
    if (dl_iterate_phdr(move_code, NULL) != 1 || write(1, "ready\n", 6) < 0)
        return 1;
    spin(7); /* @MAIN */
    return after;
}
