#!/usr/bin/env bats
# Emulated machines run checks.sh and shares.sh, and the tests read what those wrote.
# Start this with `make test-SYSTEM`.

load ../results

ATTACHED=(root paranoid-2 paranoid-3)
AS_PARENT=(yama-paranoid-2 yama-paranoid-3)

# boot SCRIPT QEMU_OPTION...
boot() {
    local here=$BATS_TEST_DIRNAME
    if [[ ${ARM_LIBC-} ]]; then
        "$here/../arm/boot" "$ARM_LIBC" "$here/$1" "$BATS_FILE_TMPDIR" -cpu cortex-a57 "${@:2}"
    else
        "$here/../boot" x86_64 "$KERNEL" "$TREE" "$here/$1" "$BATS_FILE_TMPDIR" -cpu max "${@:2}"
    fi
}

# A busy host stalls an emulated CPU while its clock runs on. That bunches samples, and counts as time in the kernel.
# So shares.sh runs where the clock counts instructions.
setup_file() {
    boot checks.sh -smp 2
    boot shares.sh -icount shift=1,sleep=off
    echo "# Linux $(<"$BATS_FILE_TMPDIR/release")" >&3
}

# Within five standard errors.
has_true_shares() {
    local output count function
    lacks '^exit status' "$(cat "$1.folded" "$1".messages 2>/dev/null)"
    output=$(grep -E '(^|;)main;(heavy|medium|light)' "$1.folded") || fail "$(<"$1.folded")"
    count=$(count_of .)
    ((count >= 500)) || fail "$1 has too few samples:" "$(<"$1.folded")"
    echo "# $1: $(share_of ';heavy') $(share_of ';medium') $(share_of ';light') of $count" >&3
    for function in heavy:60 medium:30 light:10; do
        within "$(share_of ";${function%:*}")" "${function#*:}" \
            "$(awk -v p="${function#*:}" -v n="$count" 'BEGIN { print 5 * sqrt(p * (100 - p) / n) }')"
    done
}

@test "main job: one snapshot has whole stacks, with each set of rights" {
    for rights in "${ATTACHED[@]}" "${AS_PARENT[@]}"; do
        has_whole_stacks "$rights.single"
    done
}

@test "main job: the report shows the hot line and its source" {
    for rights in "${ATTACHED[@]}" "${AS_PARENT[@]}"; do
        has_hot_line "$rights.report"
    done
}

@test "deadlock: its threads, locks and lines are named" {
    for file in *.deadlock; do
        has_deadlock "$file"
    done
}

@test "shares: root" {
    has_true_shares root
}

@test "shares: a user under perf_event_paranoid 2" {
    has_true_shares paranoid-2
}

@test "shares: a user under perf_event_paranoid 3" {
    has_true_shares paranoid-3
}

@test "shares: a user's command under Yama" {
    for rights in "${AS_PARENT[@]}"; do
        has_true_shares "$rights"
    done
}

@test "harm: no call fails or comes back short, with each set of rights" {
    for rights in "${ATTACHED[@]}"; do
        shows '^0 failed' "$(<"$rights.harm")"
    done
}

@test "harm: nor does one of a user's command under Yama" {
    for rights in "${AS_PARENT[@]}"; do
        shows '^0 of [1-9]' "$(<"$rights.harm")"
        lacks '^exit status|^[1-9][0-9]* of ' "$(<"$rights.harm")"
    done
}

@test "harm: the table of what a stop does to each call holds" {
    [[ -e table ]] || skip "the table's test is not built with this C library"
    shows PASSED "$(<table)"
    lacks 'FAILED|exit status' "$(<table)"
}

# Linux 6.16 locks up a CPU if a clock event stops itself, as one does after PERF_EVENT_IOC_REFRESH.
@test "harm: the kernel reports no fault" {
    lacks 'lockup|self-detected stall|WARNING:.*(events|hrtimer)|BUG:' "$(<kernel.log)"
}

@test "under Yama, attaching names the setting" {
    is_refused_by_yama refused
}
