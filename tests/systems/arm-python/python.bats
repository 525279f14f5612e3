#!/usr/bin/env bats
# Debian's Python on an emulated Arm machine. Start this with `make test-arm-python`.

load ../../cli/helpers
load ../../cli/python_helpers

SCRIPTS=$BATS_TEST_DIRNAME/../../programs/python

setup_file() {
    local tree=$BATS_FILE_TMPDIR/tree
    mkdir -p "$tree"/{bin,lib,usr}
    cp -r "$ARM_PYTHON"/usr/{bin,lib} "$tree/usr"
    cp -r "$SCRIPTS" "$tree/scripts"
    cp "$ARM/hstack-static" "$tree/bin/hstack"
    cp "$(find "$ARM_ROOT" -type f -name busybox -path '*/bin/*')" "$tree/bin/"
    find "$ARM_ROOT" "$ARM_PYTHON" -regextype posix-extended \
        -regex '.*/aarch64-linux-gnu/(ld-linux-aarch64|lib([cmz]|gcc_s|expat|ffi))\.so\.[0-9]' -exec cp -L {} "$tree/lib/" \;
    "$BATS_TEST_DIRNAME/../boot" aarch64 "$ARM_ROOT/kernel" "$tree" "$BATS_TEST_DIRNAME/guest.sh" \
        "$BATS_FILE_TMPDIR" -M virt -cpu cortex-a57 -smp 2 -m 1024
}

setup() {
    cd "$BATS_FILE_TMPDIR" || return
}

@test "sleepers have the names, frames and lines that Python gives them" {
    output=$(<sleepers)
    shows_expected_frames
}

@test "the GIL has its owner" {
    shows 'for the GIL, held by [0-9]+ "holder"' "$(<gil)"
}

@test "running stacks are whole, and none is impossible" {
    run -0 python3 "$SCRIPTS/judge_chains.py" 3 <chains.folded
    echo "# $output" >&3
    shows '^true=[0-9]{2,} .* impossible=0'
}
