#!/usr/bin/env bats
# glibc 2.41 on Arm keeps no copy of a cancellable call's first argument, which a restart needs.
# Start this with `make test-arm-glibc-2.41`.

load ../../cli/helpers

setup_file() {
    "$BATS_TEST_DIRNAME/../arm/boot" "$ARM" "$ARM/glibc-2.41" "$BATS_TEST_DIRNAME/calls.sh" "$BATS_FILE_TMPDIR" \
        -cpu cortex-a57 -smp 2
}

@test "arm, glibc 2.41: the table says which calls a stop would harm" {
    shows 'PASSED' "$(<"$BATS_FILE_TMPDIR/table")"
    lacks 'FAILED|exit status' "$(<"$BATS_FILE_TMPDIR/table")"
}

@test "arm, glibc 2.41: root harms no call" {
    shows '^0 failed' "$(<"$BATS_FILE_TMPDIR/root")"
}

@test "arm, glibc 2.41: ptrace alone harms no call" {
    shows '^0 failed' "$(<"$BATS_FILE_TMPDIR/ptrace")"
}
