#!/usr/bin/env bats
# A waiting thread says what it waits for, and a cycle of locks is called a deadlock.
# shellcheck disable=SC2030,SC2031 # each test has its own $TARGETS

load helpers

check_waiters() {
    eventually all_asleep "$PID"
    run -0 hstack "$PID"
    local main="held by $PID \"waiters\""
    shows "waiting for mutex plain_lock, $main" "$(stack_of mutex)"
    shows "waiting for mutex robust_lock, $main" "$(stack_of robust)"
    shows "waiting for mutex inheriting_lock, $main" "$(stack_of inheriting)"
    shows "waiting for mutex 0x[0-9a-f]+, $main" "$(stack_of heap)"
    shows "waiting for rwlock table_lock, $main" "$(stack_of reader)"
    shows "waiting for rwlock table_lock, $main" "$(stack_of writer)"
    shows "waiting on ${1:-semaphore} tokens" "$(stack_of semaphore)"
    shows 'waiting at barrier meeting' "$(stack_of barrier)"
    shows 'waiting to join thread [0-9]+ "mutex"' "$(stack_of joiner)"
    shows 'waiting in read on fd [0-9]+ \(pipe [0-9]+\)' "$(stack_of piper)"
    shows 'waiting in p?poll on fd [0-9]+ \(pipe [0-9]+\)' "$(stack_of poller)"
    shows 'waiting in accept4? on fd [0-9]+ \(tcp 127\.0\.0\.1:[0-9]+\)' "$(stack_of acceptor)"
    shows 'waiting in openat on fifo' "$(stack_of opener)"
    lacks deadlock
}

@test "each kind of wait names its object and its owner, and a cycle with a timeout is no deadlock" {
    start "$(program waiters)"
    check_waiters
}

@test "so it does in a 32-bit program, whose libc has no debug file" {
    [[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
    start "$(program waiters -O2 -g -m32)"
    # sem_wait jumps to a function that has no name there.
    check_waiters '(semaphore|futex)'
}

@test "so it does in a static program" {
    start "$(program waiters -O2 -g -static)"
    check_waiters
}

@test "musl's mutexes name their owner, if they record one" {
    musl-gcc -D_GNU_SOURCE -O2 -g "$ROOT/tests/programs/waiters.c" -o waiters
    start ./waiters
    eventually all_asleep "$PID"
    run -0 hstack "$PID"
    shows "waiting for mutex robust_lock, held by $PID " "$(stack_of robust)"
    shows "waiting for mutex inheriting_lock[^,]*, held by $PID " "$(stack_of inheriting)"
    shows 'waiting for mutex plain_lock\)' "$(stack_of mutex)"
    lacks incomplete
}

@test "a lock's owner is named also when only the waiter is asked for" {
    start "$(program waiters)"
    eventually all_asleep "$PID"
    run -0 hstack "$(ps -L -o tid=,comm= -p "$PID" | awk '$2 == "mutex" { print $1 }')"
    shows "waiting for mutex plain_lock, held by $PID \"waiters\""
    shows "its owner $PID \"waiters\" waits for mutex main_waits_lock"
    lacks deadlock
}

check_deadlock() {
    shows 'deadlock of 2 threads'
    shows "\"left\" in left at deadlock\.c:$(line_of deadlock LEFT) waits for mutex ledger_lock, held by [0-9]+ \"right\""
    shows "\"right\" in right at deadlock\.c:$(line_of deadlock RIGHT) waits for mutex accounts_lock, held by [0-9]+ \"left\""
}

@test "a cycle is reported with its threads, locks and lines, and bystanders are left out of it" {
    start "${ORDINARY_USER[@]}" "$(program deadlock)"
    run -0 "${ORDINARY_USER[@]}" hstack "$PID"
    check_deadlock
    shows 'waiting for mutex accounts_lock, held by [0-9]+ "left"' "$(stack_of bystander)"
    lacks '\((in the )?deadlock' "$(stack_of bystander)"
    shows 'waiting on condition variable news' "$(stack_of listener)"
    run -0 hstack -n 5 -f json "$PID"
    [[ $(jq '.deadlocks | length' <<<"$output") == 1 ]]
}

@test "owners are found in another PID namespace, where locks hold other ids" {
    needs_root
    start unshare --pid --fork --mount-proc --kill-child "$(program deadlock)"
    run -0 hstack "$(pgrep -P "$PID")"
    check_deadlock
}

@test "a deadlock is found in a stripped static program" {
    start "$(program deadlock -O2 -s -static)"
    run -0 hstack "$PID"
    shows 'deadlock of 2 threads'
}

@test "contended locks are no deadlock, and the report shows what their owner was doing" {
    start "$(program contended)"
    for _ in {1..10}; do
        run -0 hstack "$PID"
        lacks deadlock
    done
    run -0 hstack -n 100 -i 3ms -f report "$PID"
    lacks '[Dd]eadlock'
    shows "contended\.c:$(line_of contended LOCK) .*mutex outer_lock"
    shows rebuild_index "$(sed -n '/^Waiting/,$p' <<<"$output")"
}

session_asleep() {
    [[ $(ps -L -o state= -s "$1" | sort -u) == S ]]
}

# start_pair MODE [PREFIX...]: starts tests/programs/other_ends.c, and sets $PID and $CHILD.
start_pair() {
    start "${@:2}" "$(program other_ends)" "$1"
    CHILD=$(awk '{ print $3 }' target.out)
    eventually session_asleep "$PID"
}

@test "a parent that waits for a child whose pipe it should read is a deadlock, from either pid" {
    start_pair pipe "${ORDINARY_USER[@]}"
    for member in "$PID" "$CHILD"; do
        run -0 "${ORDINARY_USER[@]}" hstack "$member"
        shows 'deadlock of 2 threads'
        shows "$PID \"parent\" in main at other_ends\.c:$(line_of other_ends WAIT) waits in wait4"
        shows "$CHILD \"child\" in fill at other_ends\.c:$(line_of other_ends FILL) waits in write on fd [0-9]+ \(pipe"
        shows "the pipe is full: its reader $PID \"parent\" waits in wait4"
        [[ $(grep -c '^Thread' <<<"$output") == 1 ]]
    done
}

@test "a recording, its report and its JSON keep the chain and the deadlock, once" {
    start_pair pipe
    hstack -q -n 5 -o run.hstack "$PID"
    run -0 hstack run.hstack
    shows 'Found a deadlock: 2 threads'
    shows "$CHILD \"child\" +fill +other_ends\.c:$(line_of other_ends FILL)"
    run -0 hstack run.hstack -f json
    [[ $(jq -c '[.deadlocks[] | .threads[].pid, .outsiders[].pid]' <<<"$output") == "[$PID,$CHILD]" ]]
    [[ $(jq -c '[.waits[0].wait.peers[] | .depth, .role, .pid]' <<<"$output") == "[0,\"child\",$CHILD,1,\"reader\",$PID]" ]]
    run -0 hstack -n 5 --children -f json "$PID"
    [[ $(jq -c '[.deadlocks[] | .threads[].pid, .outsiders[].pid] | sort' <<<"$output") == "$(jq -nc "[$PID,$CHILD] | sort")" ]]
}

@test "a process at the other end is neither woken nor stopped" {
    start_pair pipe
    local before
    before=$(grep ctxt_switches "/proc/$CHILD/status")
    run -0 hstack "$PID"
    shows "its child $CHILD "
    [[ $(grep ctxt_switches "/proc/$CHILD/status") == "$before" ]]
}

@test "a cycle that another process or thread, a timeout, an eventfd or a FIFO's next reader could end is no deadlock" {
    for mode in thread alarm fifo poll-timeout poll-eventfd keeper; do
        start_pair "$mode"
        run -0 hstack "$CHILD"
        shows "the pipe is full: its reader .*\"parent\""
        lacks deadlock
    done
    shows 'its reader [0-9]+ "keeper" waits in p'
}

@test "each kind of file lock names its holder, and not that of another range" {
    for mode in flock posix ofd; do
        start_pair "$mode"
        run -0 hstack "$CHILD"
        shows "the file is locked: its holder $PID \"parent\" waits in wait4"
        shows 'deadlock of 2 threads'
        lacks elsewhere
        rm locked
    done
}

@test "a mutex that processes share names its owner" {
    start_pair mutex
    for member in "$PID" "$CHILD"; do
        run -0 hstack "$member"
        shows "for mutex 0x[0-9a-f]+, held by $PID"
        shows 'deadlock of 2 threads'
    done
}

@test "children and shared mutexes are followed in another PID namespace" {
    needs_root
    spawn unshare --pid --fork --kill-child "$(program other_ends)" mutex
    eventually grep -qs ready target.out
    eventually session_asleep "$PID"
    run -0 hstack "$(pgrep -P "$PID")"
    shows 'deadlock of 2 threads'
}

@test "a process that may not be read is said to be so" {
    needs_root
    spawn bash -c "exec ${ORDINARY_USER[*]} perl -e 'sysread STDIN, \$_, 1' < <(sleep 60)"
    eventually grep -qs pipe "/proc/$PID/wchan"
    run -0 "${ORDINARY_USER[@]}" hstack "$PID"
    shows 'the pipe is empty, and no writer was found: some processes may not be read'
    spawn bash -c "sleep 60 & exec ${ORDINARY_USER[*]} perl -e wait"
    eventually grep -qs do_wait "/proc/$PID/wchan"
    eventually session_asleep "$PID"
    run -0 "${ORDINARY_USER[@]}" hstack "$PID"
    shows 'its child [0-9]+ "sleep" may not be read'
}

@test "a full socket names its peer and what is queued, and is no deadlock if it has a timeout" {
    for mode in unix-timeout tcp-timeout unix-poll-timeout; do
        start_pair "$mode" "${ORDINARY_USER[@]}"
        run -0 "${ORDINARY_USER[@]}" hstack "$CHILD"
        shows "the socket is full, [1-9][0-9]+ bytes unread by the peer.*: its peer $PID \"parent\" waits in wait4"
        lacks deadlock
    done
}

# Without arguments no thread is stopped, so none needs a CPU to block again.
finds_deadlock() {
    run -0 "${@:2}" hstack --no-args "$1"
    shows 'deadlock of 2 threads'
}

@test "a cycle through poll, splice or sendfile is a deadlock" {
    for mode in poll poll-two splice sendfile; do
        start_pair "$mode" "${ORDINARY_USER[@]}"
        finds_deadlock "$PID" "${ORDINARY_USER[@]}"
    done
}

@test "a cycle through a socket without a timeout is a deadlock" {
    # pidfd_getfd, of the process's own standard input
    perl -e 'exit(syscall(438, syscall(434, 0 + $$, 0), 0, 0) < 0)' || skip "needs pidfd_getfd"
    for mode in unix unix-receive unix-poll-two unix-splice tcp-receive; do
        start_pair "$mode" "${ORDINARY_USER[@]}"
        finds_deadlock "$CHILD" "${ORDINARY_USER[@]}"
    done
    # TCP takes a moment to find that the peer's window stays closed.
    start_pair tcp-sendfile
    eventually finds_deadlock "$PID"
}

@test "a cycle through a FIFO says why it is no deadlock, and an open of one says what is missing" {
    start_pair fifo
    run -0 hstack "$PID"
    shows 'they wait for each other, but another process may open the FIFO'
    mkfifo unused
    spawn cat unused
    eventually grep -qsE 'partner|fifo_open' "/proc/$PID/wchan"
    run -0 hstack "$PID"
    shows 'it is a FIFO, which no process has open for writing'
}

check_doubt() {
    shows 'they wait for each other, but a process that hstack cannot read or see may have the file open too'
    lacks deadlock
}

@test "a cycle is no deadlock if a child or an orphan that may not be read could hold the pipe" {
    needs_root
    # While it lives, the orphan puts every cycle of its user in doubt, so no other test has this user.
    local user=(setpriv --reuid=65414 --regid=65414 --clear-groups)
    for mode in unseen unseen-orphan; do
        start "${user[@]}" "$(program other_ends)" "$mode"
        eventually grep -qs ^unseen target.out
        TARGETS+=("$(ps -o sid= -p "$(awk '/^unseen/ { print $2 }' target.out)" | tr -d ' ')")
        eventually grep -qs do_wait "/proc/$PID/wchan"
        eventually grep -qs pipe_ "/proc/$(awk '/^ready/ { print $3 }' target.out)/wchan"
        run -0 "${user[@]}" hstack "$PID"
        check_doubt
    done
}

# Runs a command with both ends of a pipe, from a parent that keeps them.
# shellcheck disable=SC2016 # for perl
WITH_GIVEN_PIPE=(perl -MPOSIX -e 'pipe R, W; dup2 fileno R, 7; dup2 fileno W, 8; fork or exec @ARGV; sleep')

@test "nor is it one if the pipe came from a parent that may not be read" {
    needs_root
    start "${WITH_GIVEN_PIPE[@]}" "${ORDINARY_USER[@]}" "$(program other_ends)" given
    eventually session_asleep "${TARGETS[0]}"
    run -0 "${ORDINARY_USER[@]}" hstack "$PID"
    check_doubt
}

@test "inside a PID namespace, a cycle is a deadlock only if its pipe was made there" {
    needs_root
    local inside=(unshare --pid --fork --mount-proc --kill-child sh -c '"$@"; :' - "$(program other_ends)")
    for mode in pipe given; do
        start "${WITH_GIVEN_PIPE[@]}" "${inside[@]}" "$mode"
        eventually session_asleep "${TARGETS[-1]}"
        run -0 nsenter --pid --mount --target "$(pgrep -s "${TARGETS[-1]}" -x parent)" hstack "$PID"
        if [[ $mode == pipe ]]; then shows 'deadlock of 2 threads'; else check_doubt; fi
    done
}

@test "a unix socket's peer is found in another network namespace" {
    needs_root
    start_pair unix unshare --net
    run -0 hstack "$CHILD"
    shows "its peer $PID "
}

@test "epoll_wait counts what it watches, by kind" {
    start_pair watch
    run -0 hstack "$CHILD"
    shows '\(it watches 1 pipe, 2 eventfds\)'
    run -0 hstack -n 3 -f report "$CHILD"
    shows 'it watches 1 pipe, 2 eventfds'
}

leads_elsewhere() {
    [[ $(readlink "$1") != "$2" ]]
}

@test "a descriptor that was closed and reused is not described as its new file, and its call is not restarted on that" {
    for mode in reuse reuse-opposite tcp-reuse; do
        start_pair "$mode"
        eventually grep -qsE 'pipe_|wait_woken|sk_wait' "/proc/$CHILD/task/"*/wchan
        local before
        before=$(readlink "/proc/$CHILD/fd/100")
        touch reuse
        eventually leads_elsewhere "/proc/$CHILD/fd/100" "$before"
        run -0 hstack "$CHILD"
        shows 'waiting in read on fd 100 \(closed since\)'
        grep -qsE 'pipe_|wait_woken|sk_wait' "/proc/$CHILD/task/"*/wchan
        rm reuse
    done
}

@test "a Rust mutex is called one" {
    command -v rustc >/dev/null || skip "needs rustc"
    echo 'fn main() { let m = std::sync::Mutex::new(0); let _a = m.lock(); let _b = m.lock(); }' >twice.rs
    rustc twice.rs
    spawn ./twice
    eventually grep -qs futex "/proc/$PID/wchan"
    run -0 hstack "$PID"
    shows 'waiting for mutex \(futex 0x[0-9a-f]+\)\)'
}

go_thread_is_parked() {
    [[ $(hstack "$PID") == *'waiting for the goroutine that is locked to it, which is parked'* ]]
}

@test "a Go thread says what the runtime keeps it waiting for, also in a stripped program" {
    command -v go >/dev/null || skip "needs go"
    echo 'package main; import ("runtime"; "time"); func main() { runtime.LockOSThread(); time.Sleep(time.Hour) }' >parked.go
    GOCACHE=$SUITE/go-cache go build -ldflags=-s parked.go
    spawn ./parked
    eventually go_thread_is_parked
}

@test "the label that a report gives to a frame without a name is in the stacks text" {
    start "$(program deadlock -O2 -s)"
    local label
    label=$(hstack -f folded "$PID" | grep -oE 'deadlock\+0x[0-9a-f]+' | tail -1)
    run -0 hstack "$PID"
    shows "^    \(unnamed functions: (.*, )?#[0-9]+ ${label/+/\\+}[,)]"
}
