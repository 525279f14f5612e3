/* Debug information is found wherever it is kept. A file of another build is never used, and a FIFO in a file's
 * place is never opened: the names fall back on what the program itself has.
 *
 * Build buildid: build-stripped && id=$(readelf -n $OUT | awk '/Build ID/ { print substr($3, 1, 2) "/" substr($3, 3) }') && install -D it.debug store/.build-id/$id.debug && rm it.debug
 * Build loose: build-stripped && install -D it.debug store/debug_files.debug && rm it.debug
 * Build tree: build-stripped && objcopy --add-gnu-debuglink=it.debug $OUT && install -D it.debug store/$PWD/it.debug && rm it.debug
 * Build hidden: build-stripped && objcopy --add-gnu-debuglink=it.debug $OUT && mkdir .debug && mv it.debug .debug
 * Build crc: build-stripped -Wl,--build-id=none && objcopy --add-gnu-debuglink=it.debug $OUT
 * Build debugframe: build-stripped -gz -fno-asynchronous-unwind-tables && objcopy --add-gnu-debuglink=it.debug $OUT
 * Build chroot: build-stripped -static && id=$(readelf -n $OUT | awk '/Build ID/ { print substr($3, 1, 2) "/" substr($3, 3) }') && mkdir -p usr/lib/debug/.build-id/${id%/*} && ln -s /it.debug usr/lib/debug/.build-id/$id.debug
 * Build dwz: gcc -O2 -g $SRC -o $OUT && cp $OUT twin && mkdir shared && dwz -r -m shared/common.debug $OUT twin && objcopy --compress-debug-sections shared/common.debug
 * Build dwzmoved: gcc -O2 -g $SRC -o $OUT && cp $OUT twin && mkdir store && dwz -m store/common.debug -M /nowhere/common.debug $OUT twin
 * Build dwomoved: gcc -O2 -g -gsplit-dwarf $SRC -o $OUT && mkdir store && mv *.dwo store
 * Build dwochroot: gcc -O2 -g -gsplit-dwarf -static $SRC -o $OUT && mkdir -p .$PWD && mv *.dwo .$PWD
 * Options buildid,loose,tree,dwzmoved,dwomoved: --debug-dir store
 * User chroot,dwochroot: root
 * Start chroot,dwochroot: exec chroot . /debug_files
 * Stack: spin@SPIN < hidden_work(amount=7)@WORK < main@MAIN
 * Lacks: hstack:
 *
 * Build mini: build-stripped && objcopy --strip-debug it.debug && xz it.debug && objcopy --add-section .gnu_debugdata=it.debug.xz $OUT
 * Stack mini: hidden_work < main
 *
 * Build otherid: build-stripped && objcopy --add-gnu-debuglink=it.debug $OUT && gcc -O2 -g -Dhidden_work=decoy $SRC -o it.debug
 * Build othercrc: build-stripped -Wl,--build-id=none && objcopy --add-gnu-debuglink=it.debug $OUT && gcc -O2 -g -Wl,--build-id=none -Dhidden_work=decoy $SRC -o it.debug
 * Build cut: build-stripped -Wl,--build-id=none && objcopy --add-gnu-debuglink=it.debug $OUT && truncate -s 3000 it.debug
 * Build fifo: build-stripped && objcopy --add-gnu-debuglink=it.debug $OUT && rm it.debug && mkfifo it.debug
 * Build device: build-stripped && objcopy --add-gnu-debuglink=it.debug $OUT && ln -sf /dev/zero it.debug
 * Build badmini: build-stripped && xz it.debug && truncate -s 500 it.debug.xz && objcopy --add-section .gnu_debugdata=it.debug.xz $OUT
 * Stack otherid,othercrc,cut,fifo,device,badmini: [?][?] < [?][?] < ... < __libc_start_main*
 * Shows otherid,othercrc,cut: it\.debug does not match
 * Shows badmini: gnu_debugdata section is damaged
 * Lacks otherid,othercrc,cut,fifo,device,badmini,otherdwo,otherdwp,othersup,dwofifo,dwzfifo,badzlib,badunit: decoy|incomplete
 *
 * Build otherdwo: gcc -O2 -g -gsplit-dwarf -c $SRC -o it.o && gcc it.o -o $OUT && gcc -O2 -g -gsplit-dwarf -Dhidden_work=decoy -c $SRC -o it.o
 * Build otherdwp: gcc -O2 -gdwarf-4 -gsplit-dwarf -c $SRC -o it.o && gcc it.o -o $OUT && gcc -O2 -gdwarf-4 -gsplit-dwarf -Dhidden_work=decoy -c $SRC -o it.o && dwp -o $OUT.dwp it.dwo && rm it.dwo
 * Build othersup: gcc -O2 -g $SRC -o $OUT && cp $OUT twin && dwz -5 -m $PWD/common.debug $OUT twin && gcc -O2 -g -Dhidden_work=decoy $SRC -o twin && cp twin third && dwz -5 -m $PWD/common.debug twin third
 * Build dwofifo: gcc -O2 -g -gsplit-dwarf -c $SRC -o it.o && gcc it.o -o $OUT && rm it.dwo && mkfifo it.dwo
 * Build dwzfifo: gcc -O2 -g $SRC -o $OUT && cp $OUT twin && dwz -m $PWD/common.debug $OUT twin && rm common.debug && mkfifo common.debug
 * Build badzlib: gcc -O2 -g -gz $SRC -o $OUT && printf garbage | dd of=$OUT bs=1 conv=notrunc seek=$((0x$(objdump -h $OUT | awk '/debug_info/ { print $6 }') + 60))
 * Build badunit: gcc -O2 -g $SRC -o $OUT && printf garbage | dd of=$OUT bs=1 conv=notrunc seek=$((0x$(objdump -h $OUT | awk '/debug_info/ { print $6 }') + 4))
 * Stack otherdwo,otherdwp,othersup,dwofifo,dwzfifo,badzlib,badunit: ... < hidden_work < main
 * Shows otherdwo: it\.dwo does not match
 * Shows otherdwp: \.dwp does not match
 * Shows othersup: common\.debug does not match
 * Shows dwofifo: it\.dwo is missing
 * Shows dwzfifo: common\.debug is missing
 * Shows badzlib,badunit: debug information is damaged
 * Snapshots: 1
 */
#include <stdio.h>
#include <unistd.h>

static volatile int forever = 1, after;

static inline __attribute__((always_inline)) void spin(int kept)
{
    __asm__ volatile("1: cmpl $0, %0; jne 1b" : : "m"(forever), "r"(kept)); /* @SPIN */
}

__attribute__((noipa)) static void hidden_work(int amount)
{
    spin(amount); /* @WORK */
    after += amount;
}

int main(void)
{
    alarm(60);
    puts("ready");
    fflush(stdout);
    hidden_work(7); /* @MAIN */
    return after;
}
