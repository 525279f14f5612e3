/* A library's path does not lead to the code that is mapped: it was upgraded, never had a file, or
 * is another file outside the mount namespace. Names and lines are the mapped code's.
 * An ordinary user cannot open a deleted file, and has only what it exports, or its debug file.
 *
 * Build replaced: for v in REAL DECOY; do gcc -O2 -g -shared -fPIC -D$v $SRC -o $v.so || exit; done; mv REAL.so lib.so && gcc -O2 -g -DREPLACED $SRC -o $OUT
 * Build memfd: gcc -O2 -g -shared -fPIC -DREAL $SRC -o lib.so && gcc -O2 -g -DMEMFD $SRC -o $OUT
 * Build mountns: for v in REAL DECOY; do gcc -O2 -g -shared -fPIC -D$v $SRC -o $v.so || exit; done; mv DECOY.so lib.so && gcc -O2 -g $SRC -o $OUT
 * Build userreplaced: for v in REAL DECOY; do gcc -O2 -g -shared -fPIC -D$v $SRC -o $v.so || exit; done; mv REAL.so lib.so && gcc -O2 -g -DREPLACED $SRC -o $OUT
 * Build userdebug: for v in REAL DECOY; do gcc -O2 -g -shared -fPIC -D$v $SRC -o $v.so || exit; done; mkdir debug && objcopy --only-keep-debug REAL.so debug/lib.so.debug && mv REAL.so lib.so && gcc -O2 -g -DREPLACED $SRC -o $OUT
 * Build usermemfd: gcc -O2 -g -shared -fPIC -DREAL $SRC -o lib.so && gcc -O2 -g -DMEMFD $SRC -o $OUT
 * User replaced,mountns: root
 * User userreplaced,userdebug,usermemfd: ordinary
 * Options userdebug: --debug-dir debug
 * Start mountns: exec unshare -m sh -c 'mount --bind REAL.so lib.so && exec $OUT'
 * Stack: real_spin@SPIN < real_entry@ENTRY < main@MAIN
 * Stack userreplaced: [?][?] < real_entry < main@MAIN
 * Never: decoy*
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

static volatile int after;

#if defined REAL
__attribute__((noipa)) static void real_spin(void)
{
    __asm__ volatile("1: jmp 1b"); /* @SPIN */
}

void real_entry(void)
{
    real_spin(); /* @ENTRY */
    after++;
}
#elif defined DECOY
/* Covers the addresses of both real functions. */
void decoy(void)
{
    __asm__ volatile(".fill 512, 1, 0x90");
    after++;
}
#else
int main(void)
{
    char path[PATH_MAX];

    alarm(60);
    if (!realpath("lib.so", path))
        return 1;
#ifdef MEMFD
    int memory = memfd_create("plugin", 0);
    if (sendfile(memory, open(path, O_RDONLY), NULL, INT_MAX) <= 0 || unlink(path))
        return 1;
    snprintf(path, sizeof path, "/proc/self/fd/%d", memory);
#endif
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        return 1;
    void (*entry)(void) = (void (*)(void))dlsym(library, "real_entry");
#ifdef REPLACED
    if (rename("DECOY.so", path))
        return 1;
#endif
    puts("ready");
    fflush(stdout);
    entry(); /* @MAIN */
    return after;
}
#endif
