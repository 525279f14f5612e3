#!/usr/bin/env bats
# A waiting thread says what it waits for, and a cycle of locks is called a deadlock.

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

@test "a lock's owner is given by its id when only the waiter is asked for" {
    start "$(program waiters)"
    eventually all_asleep "$PID"
    run -0 hstack "$(ps -L -o tid=,comm= -p "$PID" | awk '$2 == "mutex" { print $1 }')"
    shows "waiting for mutex plain_lock, held by thread $PID, which has ended or is not shown"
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
