#!/usr/bin/env bats
# Cores that are packed, or lack a note or a page that the kernel usually writes.

load helpers
load saved/helpers

# build_app FLAG...: ./app, which crashes in ./lib/libsmall.so.1, a link to the library's file.
build_app() {
    mkdir -p lib
    cp "$(program library_crash -O1 -g -DLIBRARY "$@" -shared -fPIC -Wl,-soname,libsmall.so.1)" lib/libsmall.so.1.0
    ln -sf libsmall.so.1.0 lib/libsmall.so.1
    gcc -O1 -g "$@" "$ROOT/tests/programs/library_crash.c" lib/libsmall.so.1 -Wl,-rpath,"$PWD/lib" -o app
}

# dump_with_filter MASK: without bit 4 (0x10) of coredump_filter, a core has no ELF headers.
dump_with_filter() {
    # shellcheck disable=SC2016 # for the inner shell
    dump sh -c 'echo "$0" >/proc/self/coredump_filter && exec ./app' "$1"
}

edit_core() {
    "$ROOT/tests/cli/saved/edit_core.py" core "$@"
}

drop_file_note() {
    edit_core ELIFCORE NONECORE
}

# Standard error may speak of libc: a new hard link, as from perf's cache, changes its ctime.
has_every_name() {
    run -0 --separate-stderr hstack -f folded "$@"
    equals "$output" "main;enter_library;doomed 1"
}

@test "a packed core reads as the plain one, from a file or a pipe, and leaves no copy" {
    build_app
    dump ./app
    mkdir scratch
    wanted=$(hstack core)
    for packer in zstd gzip 'xz -0' lz4; do
        $packer -c core >packed
        equals "$(TMPDIR=scratch hstack packed)" "$wanted"
        # Parallel packers write several frames.
        equals "$({ head -c 9999 core | $packer -c && tail -c +10000 core | $packer -c; } | hstack -)" "$wanted"
        head -c -1 packed >short
        run -1 hstack short
        shows " in doomed "
        shows "short: its compressed data is cut short"
    done
    [[ -z $(ls -A scratch) ]]
    TMPDIR=missing run -1 hstack packed
    shows "cannot copy it to missing .TMPDIR"
}

@test "a packed file that is damaged, too large or of another kind is refused" {
    build_app
    dump ./app
    gzip -k core
    printf 1234 | dd of=core.gz bs=1 seek=$(($(stat -c %s core.gz) - 8)) conv=notrunc status=none
    run -1 hstack ./core.gz
    equals "$output" "hstack: ./core.gz: its compressed data is damaged. Get another copy."
    head -c 64M /dev/zero | zstd >zeros
    run -1 bash -c '{ zstd -c core && while cat zeros; do :; done; } | hstack -'
    shows " in doomed "
    shows "goes on beyond the end that its headers give"
    # The first segment's p_filesz.
    printf '\1' | dd of=core bs=1 seek=$((64 + 56 + 32 + 5)) conv=notrunc status=none
    zstd -q core
    run -1 hstack core.zst
    shows "unpacks to more than 32 GiB"
    run -1 bash -c 'zstd </dev/zero | hstack -'
    shows "holds no hstack recording, core file or perf.data"
}

@test "the owner of a packed core limits the sources that root is shown" {
    needs_root
    build_with_secret_source crash
    dump ./crash
    zstd -q core
    shows "nowhere = whole" "$(hstack -f report core.zst)"
    give_away core.zst
    run -0 hstack -f report core.zst
    shows divide
    lacks "nowhere = whole"
}

@test "a core without a file note gets its program from the auxiliary vector, and libraries from the link map" {
    for flags in -Wl,--build-id '-no-pie -Wl,--build-id=none'; do
        # shellcheck disable=SC2086 # several flags
        build_app $flags
        for filter in 0x33 0x3; do
            dump_with_filter "$filter"
            drop_file_note
            has_every_name core
        done
    done
    mv app elsewhere
    shows "does not list its files.*--exe" "$(hstack core 2>&1)"
    run -0 hstack -f folded --exe elsewhere core
    shows "^main;enter_library;doomed 1$"
    cp "$(program crash -O0 -g -shared -fPIC)" lib/libsmall.so.1.0
    run -0 hstack --exe elsewhere core
    shows "libsmall.so.1 is not there, or has changed"
    lacks "^#0 .* in [a-z]"
}

@test "relative paths in the file note lead from the current folder, the core's folder or the link map" {
    build_app
    dump ./app
    edit_core "$PWD/app" ".$(tr -c / / <<<"${PWD#/}")app"
    edit_core "$PWD/lib/" "x${PWD#/}/lib/"
    has_every_name core
    mkdir other
    cp "$(program crash)" other/app
    (cd other && has_every_name ../core)
    mv core other
    has_every_name other/core
}

@test "a relocated first page is no sign that a file has changed" {
    for id in --build-id --build-id=none; do
        build_app -Wl,-z,noseparate-code,-z,norelro,"$id"
        dump_with_filter 0x3
        has_every_name core
    done
    build_app -O2 -Wl,-z,noseparate-code,-z,norelro,--build-id=none
    lacks " in (doomed|enter_library) " "$(hstack core 2>&1)"
}

@test "an x32 core is called that" {
    [[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
    dump "$(program crash -m32 -O0 -g)"
    printf '\x3e' | dd of=core bs=1 seek=18 conv=notrunc status=none
    run -1 hstack core
    shows '"crash", pid [0-9]+, 2 threads.* an x32 program'
}

@test "no damage to a core without a file note, packed or not, crashes hstack" {
    build_app
    dump_with_filter 0x3
    drop_file_note
    "$ROOT/tests/cli/saved/damage.py" core 12
    for packer in zstd gzip 'xz -0' lz4; do
        $packer -c core >packed
        "$ROOT/tests/cli/saved/damage.py" packed 3
    done
}
