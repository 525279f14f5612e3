#!/usr/bin/env bats
# Linux 6.16 locks up a CPU if a clock event stops itself, as one does after PERF_EVENT_IOC_REFRESH. One emulated
# machine runs sampling.sh, and the tests read what that wrote. Start this with `make test-kernel-6.16`.

load ../../cli/helpers

setup_file() {
    local tree=$BATS_FILE_TMPDIR/tree programs=("$BUILD/hstack" "$BUILD/unit/call_effects_test" "$GUEST/split")
    install -D -t "$tree/bin" "${programs[@]}" "$(find "$GUEST/root" -type f -name busybox -path '*/bin/*')"
    ldd "${programs[@]}" | awk '/^\t/' | grep -o '/[^ ]*' | sort -u | xargs cp -L --parents -t "$tree"
    BOOT_SECONDS=300 "$BATS_TEST_DIRNAME/../boot" x86_64 "$GUEST/kernel-6.16/kernel" "$tree" \
        "$BATS_TEST_DIRNAME/sampling.sh" "$BATS_FILE_TMPDIR" -cpu max -smp 2
}

setup() {
    cd "$BATS_FILE_TMPDIR" || return
}

# The tolerance is four standard errors of 400 samples.
has_true_shares() {
    local output
    output=$(grep -E '(^|;)main;(heavy|medium|light)' "$1") || fail "$(<"$1")"
    (($(count_of .) >= 400)) || fail "too few samples:" "$(<"$1")"
    within "$(share_of ';heavy')" 60 10
    within "$(share_of ';medium')" 30 9
    within "$(share_of ';light')" 10 6
}

samples_rightly() {
    lacks '^exit status' "$(cat "$1".*)"
    shows ' in main ' "$(<"$1.single")"
    shows ';idle_worker;.* 60$' "$(<"$1.twenty")"
    has_true_shares "$1.attached"
    has_true_shares "$1.command.folded"
}

@test "6.16: the machine runs to its end, and the kernel reports no fault" {
    shows '^6\.16\.' "$(<release)"
    lacks 'lockup|self-detected stall|WARNING:.*(events|hrtimer)|BUG:' "$(<kernel.log)"
}

@test "6.16: the table of system calls holds" {
    shows PASSED "$(<table)"
    lacks 'FAILED|exit status' "$(<table)"
}

@test "6.16: root gets true shares" {
    samples_rightly root
}

@test "6.16: an ordinary user gets true shares" {
    samples_rightly user
}

@test "6.16: so does one under perf_event_paranoid 3" {
    samples_rightly ptrace
}

@test "6.16: under Yama's ptrace_scope 1, a command is sampled, and attaching names the setting" {
    has_true_shares yama.command.folded
    shows ptrace_scope "$(<yama.single)"
    shows '^exit status 1$' "$(<yama.single)"
}
