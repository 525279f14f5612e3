#!/usr/bin/env bats
# Parked goroutines, beside Go's own dump. `make test-runtimes` runs this file with every version of Go on $PATH.
# shellcheck disable=SC2154 # bats sets $stderr

load helpers
load go_helpers
load saved/helpers

@test "the report of a stripped program sums up its goroutines by the program's own line" {
    skip_if_sanitized
    start "$(parked -ldflags='-s -w')"
    run -0 hstack -n 2 -f report "$PID"
    shows '^20[01][0-9] goroutines wait on no thread'
    shows "^ +2000 +main\.leak +parked\.go:$(go_line LEAK) +chan receive +<-own"
    shows "started by main\.park \(parked\.go:$(go_line START)\)"
    shows "^ +2 +main\.lockBoth +parked\.go:$(go_line SECOND) +(semacquire|sync\.Mutex\.Lock)"
    shows "^ +1 +main\.acceptor +parked\.go:$(go_line ACCEPT) +IO wait"
    lacks 'bgsweep|forcegchelper'
    agrees_with_go "$PID"
}

@test "--tasks gives each stack to a pipe, and each distinct one to --group and to flame graphs" {
    start "$(parked -ldflags='-s -w')"
    run -0 hstack "$PID"
    lacks 'goroutines wait|\(goroutine [0-9]'
    hstack --tasks "$PID" | "$ROOT/scripts/hstack-fold" >folded
    shows 'main\.leak;.*runtime\.gopark 2000$' "$(<folded)"
    run -0 hstack --tasks --group "$PID"
    shows '^Thread - \(goroutine [0-9]+\) and 1999 more with this stack:$'
    (($(grep -c ' in main\.deep ' <<<"$output") == 3001))
    run -0 hstack --tasks -f folded "$PID"
    shows 'main\.leak;.*runtime\.gopark 2000$'
    run -2 hstack --tasks -n 2 -f stacks "$PID"
    run -0 hstack --native -f report "$PID"
    lacks 'goroutines wait|\(goroutine [0-9]'
}

@test "a recording and a core file have the same goroutines" {
    start "$(parked -ldflags='-s -w')"
    hstack -q -n 2 -o run.hstack "$PID"
    agrees_with_go run.hstack
    run -0 hstack run.hstack
    shows '^ +2000 +main\.leak '
    [[ $BUILD != */sanitized ]] || return 0 # the core reaches no code that the rest does not
    needs_kernel_cores
    start prlimit --core=unlimited "$(parked -ldflags='-s -w')" crash
    eventually has_ended
    agrees_with_go core*
}

@test "goroutines that keep waking show no stack that they never had" {
    skip_if_sanitized
    start "$(parked -ldflags='-s -w')" churn
    eventually has_caught_churn
    lacks 'redOuter;main\.blueInner|blueOuter;main\.redInner|incomplete' "$(grep gopark all)"
}

has_caught_churn() {
    for _ in {1..5}; do
        hstack --tasks -f folded "$PID" >>all
    done
    grep -q 'Inner;.*gopark' all
}

@test "damaged goroutines give a note, and the others are still shown" {
    [[ $(getconf LONG_BIT) == 64 ]] || skip "the damage is for 64-bit programs"
    start "$(parked)"
    kill -STOP "$PID"
    "$ROOT/tests/runtimes/go_damage.py" "$PID" "$(nm "$(parked)" | awk '$3 == "runtime.allgs" { print $1 }')" 1
    run -0 hstack -f report --tasks "$PID"
    shows '^ +1[4-9][0-9][0-9] +main\.leak '
    shows '[0-9]+ of the [0-9]+ goroutines of process [0-9]+ cannot be read'
}

@test "an unknown version of Go gives its threads, and one line that says so" {
    skip_if_sanitized
    local version
    version=$(go env GOVERSION)
    LC_ALL=C sed "s/$version/go1.99${version:6}/g" "$(parked -ldflags='-s -w')" >future
    chmod +x future
    start ./future
    run -0 --separate-stderr hstack --tasks "$PID"
    shows ' in runtime\.futex '
    lacks 'goroutines wait|\(goroutine [0-9]'
    [[ $stderr == 'hstack: parked goroutines are not shown: hstack knows Go 1.16 to 1.'??', and this is go1.99'* ]]
    (($(wc -l <<<"$stderr") == 1))
}
