#!/usr/bin/env bats
# Debian's JDK on an emulated Arm machine. Start this with `make test-arm-java`.
# shellcheck disable=SC2016 # Java's names hold dollar signs

load ../../cli/helpers

setup_file() {
    export TREE=$BATS_FILE_TMPDIR/tree ROOT=$BATS_TEST_DIRNAME/../../..
    mkdir -p "$TREE"/{bin,lib,classes}
    javac -d "$TREE/classes" "$ROOT"/tests/programs/java/shop/*.java
    cp -r "$ARM_JDK"/{etc,usr} "$TREE"
    cp "$ARM/hstack-static" "$TREE/bin/hstack"
    cp "$(find "$ARM_ROOT" -type f -name busybox -path '*/bin/*')" "$TREE/bin/"
    find "$ARM_ROOT" "$ARM_JDK" -regextype posix-extended \
        -regex '.*/aarch64-linux-gnu/(ld-linux-aarch64|lib([cmz]|gcc_s|stdc\+\+))\.so\.[0-9]' -exec cp -L {} "$TREE/lib/" \;
    "$BATS_TEST_DIRNAME/../boot" aarch64 "$ARM_ROOT/kernel" "$TREE" "$BATS_TEST_DIRNAME/guest.sh" \
        "${RESULTS:-$BATS_FILE_TMPDIR}" -M virt -cpu cortex-a57 -smp 2 -m 1536
}

setup() {
    cd "${RESULTS:-$BATS_FILE_TMPDIR}" || return
}

@test "sleepers have the frames of the JVM's own thread dump" {
    "$ROOT/tests/runtimes/java_stacks.py" dump hang.json
}

@test "deadlocks on monitors and on ReentrantLock are found" {
    output=$(cat hang.report)
    shows 'monitor 0x[0-9a-f]+ \(shop.Hang\$Stock\), held by [0-9]+ "right"'
    shows 'ReentrantLock 0x[0-9a-f]+, held by [0-9]+ "south"'
    [[ $(grep -c '^Found a deadlock' hang.report) == 2 ]]
}

@test "running stacks are complete, and none is impossible" {
    local name stacks complete impossible
    # javap would read this machine's classes, which may be of another update.
    jimage extract --dir classes --include 'regex:/java.base/.*' "$TREE"/usr/lib/jvm/java-17-*/lib/modules
    for name in interpreted compiled; do
        eval "$("$ROOT/tests/runtimes/java_calls.py" "$name.json" -cp "$TREE/classes" -bootclasspath classes/java.base)"
        echo "# $name: $complete of $stacks complete, $impossible impossible" >&3
        ((stacks >= 100 && complete * 100 >= stacks * 97 && impossible == 0))
    done
}
