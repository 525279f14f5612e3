#!/usr/bin/env bats
# Linux 3.10, and the seccomp profiles of older containers. Both are imitated.
# shellcheck disable=SC2030,SC2031 # bats sets $status and $output

load helpers

ENOSYS=38 EPERM=1 EINVAL=22
NEWER_CALLS=openat2,statx,memfd_create,sched_setattr,sched_getattr,clone3,close_range,faccessat2,getrandom
NEWER_CALLS+=,pidfd_open,renameat2,kcmp,process_vm_readv

on_linux_3_10() {
    "$(program forbid)" "$NEWER_CALLS" "$ENOSYS" "$(program forbid)" waitid_all "$EINVAL" \
        env LD_PRELOAD="$(program old_kernel -O2 -shared -fPIC -U_FORTIFY_SOURCE)" \
        ASAN_OPTIONS="${ASAN_OPTIONS-}:verify_asan_link_order=0" "$@"
}

in_old_container() {
    "$(program forbid)" "$NEWER_CALLS,perf_event_open,setns" "$EPERM" \
        env ASAN_OPTIONS="${ASAN_OPTIONS-}:detect_leaks=0" "$@"
}

SYSTEMS=(on_linux_3_10 in_old_container)

@test "sleepers, lock owners and source text are whole" {
    start "$(program deadlock)"
    for system in "${SYSTEMS[@]}"; do
        run -0 "$system" hstack "$PID"
        lacks incomplete
        shows "in left .*deadlock\.c:$(line_of deadlock LEFT)"
        shows 'deadlock of 2 threads'
        run -0 "$system" hstack -n 3 --annotate=left "$PID"
        shows '@LEFT'
    done
}

@test "a running thread is stopped and released, also if it is not the main one" {
    skip_if_sanitized
    start /usr/bin/python3 -uc '
import threading
def spin():
    print("ready")
    while True: pass
threading.Thread(target=spin).start()'
    for system in "${SYSTEMS[@]}"; do
        eventually has_two_stacks "$system"
        [[ $(states_of "$PID") == RS ]]
    done
}

# A thread that gets no CPU for a while cannot stop.
has_two_stacks() {
    run --separate-stderr "$1" hstack --stop --method ptrace -f json "$PID"
    [[ $status == 0 ]] && (($(jq .run.ptrace_reads <<<"$output") > 0))
}

@test "no signal is lost in a stop where waitid refuses __WALL" {
    skip_if_sanitized
    mkdir bin
    printf '#!/bin/sh\nexec %s waitid_all %s %s "$@"\n' "$(program forbid)" "$EINVAL" "$(command -v hstack)" >bin/hstack
    chmod +x bin/hstack
    PATH=$PWD/bin:$PATH run -0 python3 "$ROOT/tests/cases/run.py" "$ROOT/tests/cases/signal_count.c"
}

@test "the other end of a pipe and a child that is waited for are found" {
    skip_if_sanitized

    start python3 -uc '
import os
ends = os.pipe()
child = os.fork() or os.read(ends[0], 1)
os.close(ends[0])
print("ready")
os.waitpid(child, 0)'
    eventually all_asleep "$PID"
    child=$(pgrep -P "$PID")
    eventually all_asleep "$child"
    for system in "${SYSTEMS[@]}"; do
        run -0 "$system" hstack "$PID"
        shows "child.* $child "
        shows "writer.* $PID "
    done
}

@test "Linux 3.10 counts events, and says that it cannot sample on them" {
    skip_if_sanitized
    needs_perf_events user
    run -0 on_linux_3_10 hstack --threads -e page-faults -o counts.json -- true
    jq -e '.total.counts["page-faults"]' counts.json
    run -1 on_linux_3_10 hstack --sample-on page-faults -- true
    shows 'needs Linux 4\.1'
}

@test "before Linux 4.1, a lock's owner in another PID namespace is not guessed" {
    skip_if_sanitized
    needs_root
    start unshare --pid --fork --mount-proc "$(program deadlock)"
    run -0 on_linux_3_10 hstack "$(pgrep -P "$PID")"
    shows 'before Linux 4\.1.*inside the container'
    lacks 'held by [0-9]+ "'
}

@test "without openat2, a target's link does not lead out of its root" {
    skip_if_sanitized
    needs_root
    mkdir -p root/src outside
    cp "$ROOT/tests/programs/deadlock.c" root/src/real.c
    sed 's/@LEFT/@OUTSIDE/' root/src/real.c >outside/real.c
    (cd root/src && gcc -D_GNU_SOURCE -g -static -pthread -fdebug-prefix-map="$PWD=/link" real.c -o ../deadlock)
    mkdir root/proc
    start unshare --mount sh -c 'mount --bind /proc root/proc && exec chroot root /deadlock'
    for system in "${SYSTEMS[@]}"; do
        for link in "$PWD/outside" ../outside "/proc/self/root$PWD/outside"; do
            ln -sfn "$link" root/link
            run "$system" hstack -n 1 --annotate=left "$PID"
            shows 'left'
            lacks '@OUTSIDE'
        done
        ln -sfn /../../src root/link
        run -0 "$system" hstack -n 1 --annotate=left "$PID"
        shows '@LEFT'
    done
}

@test "a thread that cannot be read gives status 1" {
    skip_if_sanitized
    start "$(program split)"
    run -1 "$(program forbid)" ptrace,perf_event_open "$EPERM" env ASAN_OPTIONS=detect_leaks=0 hstack --stop "$PID"
    shows 'cannot read process'
}
