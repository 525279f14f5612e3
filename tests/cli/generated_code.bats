#!/usr/bin/env bats
# Generated code has the name that it had when the sample was taken, and leads to its caller.

load helpers

# The names of the first two frames of each stack in ./all.stacks.
top_pairs() {
    awk '/^#0 / { top = $4 } /^#1 / { print $4 ";" top }' all.stacks
}

has_pair() {
    [[ -e all.stacks ]] && top_pairs | grep -qx "$1"
}

# names_each_in_turn map|dump
names_each_in_turn() {
    local rights jit
    [[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
    for rights in "${ALL_RIGHTS[@]}"; do
        start_as "$rights" "$(program jit)" "$1"
        jit=$PID
        spawn sh -c 'exec "$@" >all.stacks' sh "${AS_PROFILER[@]}" hstack -q -f stacks -d 60 "$jit"
        eventually has_pair 'first;old'
        kill -USR1 "$jit"
        eventually has_pair 'second;new'
        kill "$PID" "$jit"
        rm -f "/tmp/perf-$jit.map" all.stacks
    done
}

# record_jit map|dump PERF_OPTION...
record_jit() {
    [[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
    needs_perf_events user
    export PERF_BUILDID_DIR=$PWD/cache
    perf record -q -N -B --no-bpf-event -o perf.data -e cpu-clock:u -F 1000 --call-graph dwarf,1024 "${@:2}" \
        "$(program jit)" "$1" 60 >jit.out
}

shows_both_under_their_callers() {
    shows 'main;first;old [0-9]+$'
    shows 'main;second;new [0-9]+$'
    lacks 'first;new|second;old'
}

@test "a live perf map names each function of a reused address in its turn" {
    names_each_in_turn map
}

@test "a live perf map that is replaced, or rewritten to the same length, gives its new names" {
    [[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
    start "$(program jit)" map
    local map=/tmp/perf-$PID.map
    spawn sh -c 'exec "$@" >all.stacks' sh hstack -q -f stacks -d 60 "$PID"
    eventually has_pair 'first;old'
    sed -i s/old/replaced/ "$map"
    eventually has_pair 'first;replaced'
    sed s/replaced/in_place/ "$map" | dd of="$map" conv=notrunc status=none
    eventually has_pair 'first;in_place'
    rm "$map"
}

@test "a live jitdump file names each function of a reused address in its turn" {
    names_each_in_turn dump
}

@test "a jitdump file names a perf.data's samples by their times, with or without perf inject" {
    record_jit dump -k mono
    run -0 hstack -f folded perf.data
    shows_both_under_their_callers

    hstack -o both.hstack perf.data
    run -0 hstack -f folded both.hstack
    shows_both_under_their_callers

    perf --buildid-dir cache inject --jit -i perf.data -o injected.data
    rm jit-*.dump
    run -0 hstack -f folded injected.data
    shows_both_under_their_callers
}

@test "a perf map has no times, so a perf.data's samples at a reused address get both names" {
    record_jit map
    run -0 hstack -f folded perf.data
    rm "/tmp/perf-$(awk '{ print $2 }' jit.out).map"
    shows 'new\|old [0-9]+$'
    shows 'A\|B marks generated code'
    lacks '(^|;)(old|new) [0-9]+$'
}
