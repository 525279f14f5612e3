/* A PLT stub may have no unwind information, but its return address is on top of the stack.
 * One thread passes through a stub in a hot loop; another never leaves one, so no luck is involved.
 *
 * Build bfd: gcc -O2 -g -shared -fPIC -DLIBRARY $SRC -o libtiny.so && gcc -O2 -g -pthread -fuse-ld=bfd $SRC $PWD/libtiny.so -Wl,-z,lazy -o $OUT
 * Build lld: gcc -O2 -g -shared -fPIC -DLIBRARY $SRC -o libtiny.so && gcc -O2 -g -pthread -fuse-ld=lld $SRC $PWD/libtiny.so -Wl,-z,lazy -o $OUT
 * Build mold: gcc -O2 -g -shared -fPIC -DLIBRARY $SRC -o libtiny.so && gcc -O2 -g -pthread -fuse-ld=mold $SRC $PWD/libtiny.so -Wl,-z,lazy -o $OUT
 * Build gold: gcc -O2 -g -shared -fPIC -DLIBRARY $SRC -o libtiny.so && gcc -O2 -g -pthread -fuse-ld=gold $SRC $PWD/libtiny.so -Wl,-z,lazy -o $OUT
 * Build ibt: gcc -O2 -g -shared -fPIC -DLIBRARY $SRC -o libtiny.so && gcc -O2 -g -pthread -fcf-protection -Wl,-z,ibtplt $SRC $PWD/libtiny.so -Wl,-z,lazy -o $OUT
 * Stack: ... < caller@LOOP < main@MAIN
 * Stack: endless?plt < park@PARK < worker@WORKER
 * Snapshots: 8
 */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

void tiny(void), endless(void), bind_endless_to(void *address);

#ifdef LIBRARY
static void *target;

void tiny(void) {}
void bind_endless_to(void *address) { target = address; }
static void (*resolve(void))(void) { return (void (*)(void))target; }
void endless(void) __attribute__((ifunc("resolve")));
#else
static volatile int forever = 1, parking, after;

/* The first call binds `endless` to its own stub, which from then on jumps to itself. */
__attribute__((noipa)) static void park(void)
{
    void *stub;

    __asm__("lea endless@PLT(%%rip), %0" : "=r"(stub));
    bind_endless_to(stub);
    parking = 1;
    endless(); /* @PARK */
    after++;
}

static void *worker(void *unused)
{
    park(); /* @WORKER */
    return unused;
}

__attribute__((noipa)) static void caller(void)
{
    while (forever) tiny(); /* @LOOP */
}

int main(void)
{
    pthread_t thread;

    alarm(60);
    pthread_create(&thread, NULL, worker, NULL);
    while (!parking)
        usleep(1000);
    puts("ready");
    fflush(stdout);
    caller(); /* @MAIN */
    return after;
}
#endif
