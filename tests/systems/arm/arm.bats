#!/usr/bin/env bats
# hstack on emulated Arm machines. Each boots once and runs its script; the tests read what those wrote.
# Start this with `make test-arm`.

load ../../cli/helpers

setup_file() {
    local here=$BATS_TEST_DIRNAME
    "$here/boot" "$ARM_ROOT" "$here/counters.sh" "$BATS_FILE_TMPDIR/counters" -cpu cortex-a57 -icount shift=0,sleep=off
    "$here/boot" "$ARM_ROOT" "$here/stacks.sh" "$BATS_FILE_TMPDIR/stacks" -cpu max,pauth-impdef=on,sve=off,sme=off -smp 2
}

setup() {
    cd "$BATS_FILE_TMPDIR" || return
}

# The functions of each stack in a file of `stacks` text, innermost first, one stack to a line.
chains() {
    awk '/^#/ { printf "%s ", $4 } /incomplete/ { printf "INCOMPLETE" } /^$/ { print "" }' "stacks/$1.stacks"
}

has_every_place() {
    local output
    output=$(chains "$1")
    shows '^leaf middle spinner [^I]*$'
    shows 'pause handler [^ ]+ interrupted_leaf signalled [^I]*$'
    shows 'epoll_p?wait wait_for_events poller [^I]*$'
    shows '^syscall futex_waiter [^I]*$'
    shows '^pause callback [?]+ .*qsort_r sorter [^I]*$'
    shows 'pause main $'
}

# count FILE THREAD EVENT
count() {
    jq -r ".threads[] | select(.name == \"$2\") | .counts[\"$3\"].value" "counters/$1"
}

@test "arm: stacks pass through leaves, signal frames, alloca and sleeps" {
    has_every_place places
    shows ' in middle \(.*label=0x[0-9a-f]+.*\) at .*places\.c:[0-9]+$' "$(<stacks/places.stacks)"
}

@test "arm: signed return addresses are stripped" {
    shows ' paca ' "$(<stacks/features)"
    has_every_place places-signed
    lacks '^#[0-9]+ +0x0*[1-9a-f][0-9a-f]{12,} ' "$(<stacks/places-signed.stacks)"
}

@test "arm: code without unwind tables is traced" {
    has_every_place places-bare
}

@test "arm: frames traced from libc's code are those that its compiler describes" {
    local libc agreed differed unknown
    libc=$(find "$ARM_ROOT" -name libc.so.6)
    readelf --debug-dump=frames-interp "$libc" | "$ARM/frames" "$libc" >frames.out
    read -r agreed _ differed _ unknown _ < <(tail -n 1 frames.out)
    ((agreed > 10000 && differed == 0 && unknown < agreed / 50)) || fail "$(<frames.out)"
}

@test "arm: the kernel's core file gives the same stacks, and the calls that threads wait in" {
    has_every_place core
    shows 'waiting in epoll_pwait' "$(<stacks/core.stacks)"
}

@test "arm: of ten frames of 10 MB, only the pages around the frames are read" {
    local program
    for program in big_frames big_frames-signed; do
        shows 'deep;(big_frame;inlined[^;]*;){10}small_frame;bottom' "$(<"stacks/$program.folded")"
        within "$(cut -d ' ' -f 2 "stacks/$program.pages")" 0 200
    done
}

@test "arm: a deadlock is found" {
    shows '[Dd]eadlock' "$(<stacks/deadlock.stacks)"
}

@test "arm: the static build gives the same stacks" {
    diff stacks/deadlock.stacks stacks/static.stacks
}

@test "arm: the timer and ptrace both sample every thread in its place" {
    shows 'futex_waiter;syscall 40$' "$(<stacks/auto.folded)"
    for method in auto timer ptrace; do
        # The timer may find the kernel's frames on top. A slot that a slow machine missed is [unsampled].
        output=$(<stacks/$method.folded)
        (($(count_of ';spinner;middle;leaf[; ]') >= 10)) || fail "$output"
        (($(count_of ';spinner;middle;leaf[; ]|^.(unsampled|incomplete). ') == 40)) || fail "$output"
        shows 'poller;wait_for_events;epoll_p?wait 40$' "$(<stacks/$method.folded)"
    done
}

@test "arm: stops fail no call of a thread that keeps entering them" {
    shows '^[0-9]{2,} calls, 0 disturbed$' "$(<stacks/restless.out)"
    (($(jq '.run.ptrace_reads' stacks/restless.json) > 0))
}

@test "arm: a call that a stop has failed is made again, with its first argument" {
    output=$(<counters/table)
    shows PASSED
    lacks 'FAILED|exit status|receive_with_timeout cannot be restarted'
}

# Timer interrupts and hstack's own sampling add kernel instructions to a thread.
@test "arm: each thread's cycles and instructions are those of its loop" {
    for event in cycles instructions; do
        within "$(count usual.json short $event)" 40000000 800000
        within "$(count usual.json long $event)" 120000000 2400000
    done
    within "$(count names.json short instructions:u)" 40000000 4000
    within "$(count names.json long instructions:u)" 120000000 4000
    (($(count names.json long instructions:k) > 0))
}

@test "arm: the table shows IPC, and says why the CPU's missing counters are missing" {
    shows ' long +[RS] .* 12[0-9]{7} +12[0-9]{7} +1\.00 +loops\.c:' "$(<counters/usual.txt)"
    shows 'cache-misses.* n/a: this CPU has no such counter' "$(<counters/usual.txt)"
    [[ $(count names.json long cache-misses) == null && $(count names.json long L1D_CACHE_REFILL) == null ]]
}

@test "arm: a raw code, libpfm4's name and the PMU's own name count the same event" {
    for event in r08 INST_RETIRED armv8_pmuv3/inst_retired/; do
        within "$(count names.json long $event)" 120000000 2400000
    done
}

@test "arm: more events than counters take turns, and are scaled" {
    jq -e '.threads[] | select(.name == "long") | [.counts[]] |
        length == 10 and all(.coverage < 0.95 and (.value / 120e6 - 1 | fabs) < 0.03)' counters/multiplexed.json
}

@test "arm: a command's total has every instruction of its threads" {
    within "$(jq '.total.counts["instructions:u"].value' counters/command.json)" 160000000 500000
}

@test "arm: the list holds the events that this CPU counts, and no others" {
    output=$(<counters/list)
    shows '^  cycles\b'
    shows '^  INST_RETIRED\b'
    lacks '^  (cache-misses|L1D_CACHE_REFILL)\b'
}

@test "arm: an ordinary user gets marked counts, or the reason for none" {
    shows ' instructions:u +cycles:u ' "$(<counters/user.txt)"
    shows ' total .* 160[0-9]{6} +160[0-9]{6} ' "$(<counters/user.txt)"
    shows 'instructions n/a: kernel.perf_event_paranoid is 3.*sudo' "$(<counters/forbidden.txt)"
}
