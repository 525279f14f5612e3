#!/usr/bin/env bats
# The target cannot tell.
# shellcheck disable=SC2154 # bats sets $stderr

load helpers

# `make soak` sets these much higher.
[[ -z ${CALL_MILLISECONDS-} ]] || export BATS_TEST_TIMEOUT=3600
: "${CALL_MILLISECONDS:=150}" "${CALL_SNAPSHOTS:=4}"

is_unharmed() {
    lacks harmed "$(cat target.out)"
    [[ $(states_of "$PID") =~ ^[DRS]+$ ]]
}

has_system_time() {
    (($(cut -d " " -f 15 "/proc/$PID/stat") >= 10))
}

runs_of_threads() {
    awk '{ runs += $3 } END { print runs }' "/proc/$PID/task/"*/schedstat
}

# harms_no_call RIGHTS LONG_CALLS [KIND...]
harms_no_call() {
    use_rights "$1"
    run -0 env AS_OWNER="${AS_OWNER[*]}" HSTACK="${AS_PROFILER[*]} hstack" \
        "$ROOT/tests/soak/calls" "$2" "$CALL_MILLISECONDS" "$CALL_SNAPSHOTS" "${@:3}"
    shows '^0 failed'
    grep unsupported <<<"$output" | sed 's/^/# /' >&3
}

@test "no call is cut short or failed by root" {
    skip_if_sanitized
    harms_no_call root "$(program long_calls)"
}

@test "no call is cut short or failed by an ordinary user" {
    skip_if_sanitized
    harms_no_call user "$(program long_calls)"
}

@test "no call is cut short or failed where perf events are forbidden" {
    skip_if_sanitized
    harms_no_call ptrace "$(program long_calls)"
}

@test "no call is cut short or failed in a 32-bit program, which has socketcall and ipc" {
    harms_no_call ptrace "$(program long_calls -O2 -g -m32)" sendmsg recv-waitall recv-timeout semtimedop readv-zero
}

@test "no call is cut short or failed if it is a rare copy, between long stretches of work" {
    WORK_US=10000 harms_no_call ptrace "$(program long_calls)" copy_file_range sendfile-file write-pipe
}

@test "a thread whose calls can be restarted is stopped, and sees no failure" {
    for kind in epoll_wait connect sigtimedwait; do
        start_as ptrace env WORK_US=3000 "$(program long_calls)" "$kind"
        run -0 as_rights ptrace hstack -q -n 300 -i 2ms -f json "$PID"
        (($(jq .run.ptrace_reads <<<"$output") > 0))
        kill "$PID"
        wait "$PID"
        shows '^0 of' "$(<target.out)"
    done
}

@test "dd, as a command, copies every byte from /dev/urandom" {
    for rights in "${ALL_RIGHTS[@]}"; do
        as_rights "$rights" hstack -q -F 999 -o "$rights.folded" -- dd if=/dev/urandom bs=1M count=30 status=none | wc -c >size
        (($(<size) == 30 << 20)) || fail "$rights: $(<size) bytes"
    done
}

@test "a sleep that a stop has turned into restart_syscall keeps its name" {
    start /usr/bin/python3 -uc 'import select; p = select.poll(); p.register(1, 0); print("ready"); p.poll(100000)'
    eventually all_asleep "$PID"
    kill -STOP "$PID"
    eventually is_stopped
    kill -CONT "$PID"
    eventually all_asleep "$PID"
    run -0 hstack "$PID"
    shows 'waiting in poll on fd 1'
}

@test "a short soak does no harm" {
    skip_if_sanitized
    run -0 "$ROOT/tests/soak/run" "$(command -v hstack)" 10000 30
    shows '^0 harmed'
}

@test "idle threads are never woken" {
    start "$(program idle_pool)" 50
    eventually all_asleep "$PID"
    before=$(runs_of_threads)
    run -0 hstack "$PID"
    run -0 hstack -n 20 -i 1ms --method ptrace "$PID"
    [[ $(runs_of_threads) == "$before" ]]
}

@test "frames that need a frame pointer are found without failing epoll_wait" {
    for flags in "-O2" "-O0" "-O2 -fstack-clash-protection -fcf-protection" "-O2 -m32 -no-pie"; do
        # shellcheck disable=SC2086 # several flags
        start "$(program framed_sleepers -g -fno-omit-frame-pointer $flags)"
        eventually all_asleep "$PID"
        run -0 hstack -n 3 -f folded "$PID"
        for function in plain huge in_switch alloca_in_pause; do
            shows "^[^[].*;sleeper;$function;.* 3$"
        done
        is_unharmed
    done
}

@test "a frame that cannot be worked out says so, and --stop takes it" {
    start "$(program framed_sleepers -O2 -g -fno-omit-frame-pointer)"
    eventually all_asleep "$PID"
    run -0 hstack "$PID"
    shows 'incomplete: .*--stop' "$(grep -A 1 'in alloca_in_epoll' <<<"$output")"
    is_unharmed
    run -0 hstack --stop "$PID"
    shows 'in sleeper' "$(grep -A 1 'in alloca_in_epoll' <<<"$output")"
    lacks 'in (plain|huge|in_switch)' "$(cat target.out)"
}

@test "a sleeper that needs a stop gets one, however long the run" {
    start "$(program framed_sleepers -O2 -g -fno-omit-frame-pointer)"
    eventually all_asleep "$PID"
    run -0 hstack -n 30 -i 2ms -f json "$PID"
    (($(jq .run.ptrace_reads <<<"$output") <= 2))
}

@test "a stopped process stays stopped" {
    start "$(program split)"
    kill -STOP "$PID"
    eventually is_stopped
    run -0 hstack "$PID"
    shows 'waiting to be continued'
    shows ' in main '
    run -0 hstack -n 5 -i 1ms "$PID"
    eventually is_stopped
    kill -CONT "$PID"
    is_unharmed
}

is_stopped() {
    [[ $(states_of "$PID") == T ]]
}

@test "a closed pipe ends the run silently, a full disk with a message, and neither leaves a thread stopped" {
    start "$(program split)"
    run -0 bash -c "hstack -i 1ms --method ptrace $PID | head -n 1; echo status \${PIPESTATUS[0]}"
    lacks 'hstack:'
    shows '^status 1$'
    for how_long in "-i 1ms" "" "-n 3 -f folded"; do
        run -1 bash -c "hstack $how_long --method ptrace $PID >/dev/full"
        [[ $output == 'hstack: cannot write the output: No space left on device' ]]
    done
    is_unharmed
}

@test "long reads and writes are not cut short where the timer is allowed, and show their line" {
    needs_perf_events kernel
    for mode in "" write; do
        start "$(program long_transfer)" $mode
        for _ in {1..10}; do
            hstack "$PID"
        done >stacks
        # Now and then it is between two calls.
        (($(grep -c "in transfer .* at long_transfer\.c:$(line_of long_transfer TRANSFER)" stacks) >= 7))
        run -0 hstack -n 200 -i 1ms -f folded "$PID"
        # A sleep of microseconds, and the waking of an idle CPU, have no stack.
        output=$(grep -v '^\[' <<<"$output")
        (($(count_of .) >= 100))
        within "$(share_of 'main;transfer')" 100 5
        is_unharmed
        teardown
    done
}

@test "where only ptrace is left, a thread in long reads is not stopped, and its stack says why" {
    start "${ORDINARY_USER[@]}" "$(program long_transfer)"
    run -0 "${ORDINARY_USER[@]}" hstack -q -n 50 -i 1ms --method ptrace "$PID"
    shows 'unsampled: a stop could cut .*--stop'
    run -0 "${ORDINARY_USER[@]}" hstack "$PID"
    is_unharmed
}

@test "under strace, sleepers are shown and the message names the tracer" {
    start "$(program split)"
    target=$PID
    spawn strace -f -o /dev/null -p "$target"
    eventually bash -c "! grep -q 'TracerPid:.0$' /proc/$target/task/*/status"
    eventually bash -c "hstack $target 2>&1 | grep -c 'in idle_worker' | grep -qx 3"
    run -1 --separate-stderr hstack --method ptrace "$target"
    shows 'incomplete: .*another tracer'
    shows "traced by strace \(pid $PID\)" "$stderr"
}

@test "a thread in state D is shown with its place in the kernel" {
    gcc -O2 -g -D_GNU_SOURCE -pthread "$ROOT/tests/cases/vfork_stuck.c" -o stuck
    start ./stuck
    run -0 hstack "$PID"
    shows 'uninterruptible, in the kernel: [a-z_]+'
    run -0 hstack -n 5 -f folded --stop --method ptrace "$PID"
    shows 'stuck;.*vfork 5$'
    is_unharmed
}

@test "redis-server and nginx serve without an error while sampled at 1 kHz" {
    skip_if_sanitized
    run -0 "$ROOT/tests/soak/servers" "$(command -v hstack)" 1
    shows '^0 errors'
}

@test "a seccomp filter that forbids restart_syscall never has cause to kill" {
    start "$(program filtered -O2 -g -fno-omit-frame-pointer)"
    run -0 hstack "$PID"
    run -0 hstack -n 1000 -i 200us --method ptrace -f folded "$PID"
    shows 'incomplete.*;doze;.*nanosleep'
    is_unharmed
}

@test "a server that is busy in the kernel is sampled by ptrace, though it has /dev/urandom open" {
    start bash -c 'exec 5</dev/urandom; echo ready; exec dd if=/dev/zero of=/dev/null bs=512'
    eventually has_system_time
    run -0 hstack -n 250 -i 2ms --method ptrace -f folded "$PID"
    within "$(share_of __libc_start)" 100 20
}

@test "a thread whose child may end at any moment is not stopped, as that would fail its sibling's call" {
    start /usr/bin/python3 -uc '
import os, threading, time
threading.Thread(target=time.sleep, args=(60,)).start()
for turn in range(10**9):
    child = os.posix_spawn("/bin/true", ["true"], {})
    turn or print("ready")
    sum(range(10**6))
    os.waitpid(child, 0)'
    run -0 hstack -q --native -n 50 -i 2ms --method ptrace "$PID"
    shows 'unsampled: a stop could cut'
    run -0 hstack -q --native -n 50 -i 2ms --method ptrace --stop "$PID"
    lacks 'unsampled: a stop could cut'
}
