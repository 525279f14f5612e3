#!/usr/bin/env bats
# Targets with other C libraries. `make test-libcs` runs real copies of the glibc versions that are imitated here.
# shellcheck disable=SC2154 # bats sets $stderr

load helpers
load libc_helpers

@test "stacks, owners and deadlocks are right with this machine's glibc" {
    skip_if_sanitized
    check_libc glibc "$(program pthread_waits)"
}

@test "so they are with musl, which names the thread that is joined" {
    skip_if_sanitized
    musl-gcc -D_GNU_SOURCE -O2 -g "$ROOT/tests/programs/pthread_waits.c" -o waits
    check_libc musl ./waits
}

@test "the lock stubs, rwlocks and condition variables of glibc 2.17, and the join of 2.43, are understood" {
    [[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
    start "$(program other_glibc -O2 -g -static)"
    eventually all_waiting
    run -0 hstack "$PID"
    lacks incomplete
    shows ' in jump_to_stub ' "$(stack_of stub)"
    shows ' in stub ' "$(stack_of stub)"
    shows "waiting for rwlock old_table, held by $PID " "$(stack_of reader)"
    shows "waiting for rwlock old_table, held by $PID " "$(stack_of writer)"
    shows 'waiting on condition variable old_news' "$(stack_of listener)"
    shows 'waiting to join thread [0-9]+ "stub"' "$(stack_of joiner)"
}

@test "a glibc that is newer than any known one gets a note" {
    skip_if_sanitized
    local waits
    waits=$(program pthread_waits)
    LC_ALL=C sed 's/ release version 2\.../ release version 2.99/' "$(gcc -print-file-name=libc.so.6)" >libc.so.6
    start env LD_LIBRARY_PATH=. "$waits"
    eventually all_waiting
    run -0 --separate-stderr hstack "$PID"
    shows 'glibc 2\.99 is newer than the 2\.[0-9]+ that hstack knows' "$stderr"
}
