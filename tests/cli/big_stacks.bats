#!/usr/bin/env bats
# Stacks too big to copy quickly: every frame is shown, and only the pages around the frames are read.

load helpers

TEN_FRAMES='deep;(big_frame;inlined[^;]*;){10}small_frame;'
NO_TABLES='-fno-asynchronous-unwind-tables -fno-unwind-tables'

# start_big_frames RIGHTS 'FLAGS' ARGUMENT...
start_big_frames() {
    # shellcheck disable=SC2086 # several flags
    start_as "$1" "$(program big_frames -g -fno-stack-clash-protection $2)" "${@:3}"
    [[ $3 != sleep ]] || eventually all_asleep "$PID"
}

# The pages of the thread's stack that anyone has touched. Ten frames of 10 MB have 25,600.
used_pages() {
    kill -USR1 "$PID"
    eventually grep -q '^pages' target.out
    awk '/^pages/ { print $2 }' target.out
}

# finds_frames_in_place STACK 'FLAGS' ARGUMENT...: with each set of rights, in one snapshot and in samples.
finds_frames_in_place() {
    local rights length
    for rights in "${ALL_RIGHTS[@]}"; do
        start_big_frames "$rights" "${@:2}"
        run -0 as_rights "$rights" hstack -q -f folded "$PID"
        shows "$1.* 1$"
        [[ $3 == spin ]] && length=(-- "${AWAIT_CPU_TIME[@]}" "$PID") || length=(-n 10)
        run -0 as_rights "$rights" hstack -q -o "$PID.folded" "$PID" "${length[@]}"
        output=$(<"$PID.folded")
        shows "$1"
        lacks incomplete
        within "$(used_pages)" 0 200
        kill "$PID"
    done
}

@test "ten frames of 10 MB of a running thread are walked in place" {
    finds_frames_in_place "${TEN_FRAMES}bottom" -O2 spin
}

@test "ten frames of 10 MB of a sleeping thread are walked in place" {
    finds_frames_in_place "${TEN_FRAMES}bottom;.*pause" -O2 sleep
}

@test "big frames that are found through the frame pointer are walked in place" {
    finds_frames_in_place "${TEN_FRAMES}bottom" -O0 spin
    finds_frames_in_place "${TEN_FRAMES}bottom;.*pause" -O0 sleep
}

@test "big frames behind a signal stack are walked in place" {
    finds_frames_in_place "$TEN_FRAMES.*on_signal;bottom" -O2 spin handler
    finds_frames_in_place "$TEN_FRAMES.*on_signal;bottom;.*pause" -O2 sleep handler
}

@test "ten frames of 50 MB are walked in place" {
    finds_frames_in_place "${TEN_FRAMES}bottom" '-O2 -DFRAME_MB=50' spin
    finds_frames_in_place "${TEN_FRAMES}bottom;.*pause" '-O2 -DFRAME_MB=50' sleep
}

@test "a program whose file was deleted is walked in place" {
    cp "$(program big_frames -g -fno-stack-clash-protection -O2)" copy
    start ./copy spin
    rm copy
    run -0 hstack -q -f folded "$PID"
    shows "${TEN_FRAMES}bottom"
    within "$(used_pages)" 0 200
}

@test "the arguments of big frames are shown" {
    local flags state
    for flags in -O0 -O2; do
        for state in spin sleep; do
            start_big_frames user "$flags" "$state"
            run -0 as_rights user hstack "$PID"
            [[ $(grep -oP 'big_frame \(level=(level@entry=)?\K\d+' <<<"$output" | xargs) == "$(seq -s ' ' 10 -1 1)" ]] ||
                fail "$flags, $state:" "$output"
            kill "$PID"
        done
    done
}

@test "big frames that libunwind cannot walk are found where the unwinder last saw them" {
    finds_frames_in_place "${TEN_FRAMES}bottom" "-O2 $NO_TABLES" spin
    finds_frames_in_place "${TEN_FRAMES}bottom" '-O2 -static' spin
}

@test "big frames of a 32-bit program are not copied" {
    [[ $(uname -m) == x86_64 ]] || skip "only x86-64 reads 32-bit programs"
    finds_frames_in_place "${TEN_FRAMES}bottom" '-O2 -m32' spin
}

@test "a hundred big frames are walked in place, or else copied, and are whole" {
    local stack='deep;(big_frame;inlined[^;]*;){100}small_frame;bottom' flags='-O2 -DFRAME_MB=1 -DBIG_FRAMES=100'
    start_big_frames ptrace "$flags" spin
    run -0 as_rights ptrace hstack -q -f folded "$PID"
    shows "$stack"
    within "$(used_pages)" 0 400
    kill "$PID"

    start_big_frames ptrace "$flags $NO_TABLES" spin
    run -0 as_rights ptrace hstack -q -f folded "$PID"
    shows "$stack"
    (($(used_pages) * $(getconf PAGESIZE) > 99 << 20))
}

@test "a stack of very many frames is whole" {
    local state
    for state in spin sleep; do
        start_big_frames ptrace '-O2 -DFRAME_MB=1 -DSMALL_FRAMES=20000' "$state"
        run -0 as_rights ptrace hstack -q -f folded "$PID"
        shows "$TEN_FRAMES"
        [[ $(grep -o small_frame <<<"$output" | wc -l) == 20000 ]]
        kill "$PID"
    done
}
