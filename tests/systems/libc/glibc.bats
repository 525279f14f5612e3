#!/usr/bin/env bats
# Stacks, owners and deadlocks of programs that use other versions of glibc. Start this with `make test-libcs`.

load ../../cli/helpers
load ../../cli/libc_helpers

# check_version NAME: builds against the sysroot of that name, and looks in one snapshot and in samples.
check_version() {
    local sysroot=$DOWNLOADS/glibc-$1/sysroot libraries objects
    libraries=$(dirname "$(find "$sysroot/" -name libc.so.6 -print -quit)")
    objects=$(dirname "$(find "$sysroot/" -name crt1.o -print -quit)")
    gcc -D_GNU_SOURCE -O2 -g -pthread --sysroot="$sysroot" -idirafter /usr/include -idirafter /usr/include/x86_64-linux-gnu \
        -B"$objects" -L"$libraries" "$ROOT/tests/programs/pthread_waits.c" -o waits \
        "-Wl,--dynamic-linker=$libraries/ld-linux-x86-64.so.2,-rpath=$libraries"
    check_libc glibc ./waits
    grep -q "$(realpath "$libraries")/libc[-.]" "/proc/$PID/maps"
    run -0 hstack -n 5 -f folded "$PID"
    lacks incomplete
    shows 'run;plain;.* 5$'
}

@test "glibc 2.12" {
    check_version 2.12
}

@test "glibc 2.17" {
    check_version 2.17
}

@test "glibc 2.28" {
    check_version 2.28
}

@test "glibc 2.34" {
    check_version 2.34
}

@test "glibc 2.39" {
    check_version 2.39
}

@test "the glibc of Debian's unstable" {
    check_version unstable
}
