#!/usr/bin/env bats
# Names, lines and values that need more than a case: servers, runtimes, and gdb as the judge.

load helpers

# Starts elfutils' server on a free port of localhost, over ./store.
start_debuginfod() {
    local port
    port=$(/usr/bin/python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
    spawn debuginfod -v -d :memory: -p "$port" -F store
    mv target.out server.log
    export DEBUGINFOD_URLS=http://127.0.0.1:$port no_proxy=127.0.0.1
    DEBUGINFOD_CACHE_PATH=$PWD/probe eventually serves "$1"
    export DEBUGINFOD_CACHE_PATH=$PWD/cache
}

serves() {
    rm -rf probe
    debuginfod-find debuginfo "$1" >/dev/null 2>&1
}

hstack_shows() {
    local regex=$1
    shift
    hstack "$@" 2>/dev/null | grep -qE -- "$regex"
}

@test "debuginfod is asked only with --debuginfod" {
    SRC=$ROOT/tests/cases/debug_files.c OUT=stripped "$ROOT/tests/cases/build-stripped"
    install -D it.debug store/it.debug
    start_debuginfod ./stripped
    start ./stripped

    run -0 hstack "$PID"
    lacks hidden_work
    [[ ! -e cache ]]
    eventually hstack_shows 'hidden_work \(amount=.*7\) at .*debug_files.c:' --debuginfod "$PID"

    unset DEBUGINFOD_URLS
    DEBUGINFOD_CACHE_PATH=$PWD/empty run -0 hstack --debuginfod "$PID"
    shows DEBUGINFOD_URLS
}

@test "JavaScript that node has compiled is named, and its stack leads on to node's own code" {
    start node --perf-basic-prof --no-logfile-per-isolate --logfile=/dev/null -e '
        function crunch(n) { let sum = 0; for (let i = 0; i < n; i++) sum += Math.imul(i, i) % 7; return sum; }
        require("fs").writeSync(1, "ready\n");
        for (;;) crunch(1e6);'
    eventually hstack_shows '^#0 .* in [A-Za-z]+:[*^]crunch_\[eval\]:2' "$PID"
    run -0 hstack "$PID"
    rm "/tmp/perf-$PID.map"
    shows ' in node::Start '
}

@test "libc's frames have lines and values from its compressed debug file" {
    start "$(program pool)" 2
    eventually hstack_shows 'pthread_cond_wait \(cond=.*<jobs>, mutex=.*<lock>\) at .*pthread_cond_wait.c:' "$PID"
    run -0 hstack --no-args "$PID"
    shows ' in take_job \(\) at pool.c:'
}

@test "damaged locations, types and call sites cost values at most" {
    SRC=$ROOT/tests/cases/moved_values.c OUT=moved "$ROOT/tests/cases/build-stripped"
    mkdir store
    cp it.debug store/moved.debug
    start ./moved
    eventually hstack_shows 'spin \(ratio=' --debug-dir store "$PID"
    for seed in $(seq "${HSTACK_ROUNDS:-20}"); do
        "$ROOT/tests/cases/damage.py" it.debug "$seed" >store/moved.debug
        run -0 hstack --strings --debug-dir store "$PID"
        shows '^#4 '
    done
}

agrees_with_gdb() {
    [[ $BUILD != */sanitized ]] || skip "gdb takes the time, and the cases put the same code before the sanitizers"
    # The moments are random, and a rare one may show a new quirk of gdb's. A fault of ours fails both times.
    "$ROOT/tests/differential/run" 3 "$1" >result || "$ROOT/tests/differential/run" 10 "$1" >result || fail "$(<result)"
    shows '[1-9][0-9]*  equal values' "$(<result)"
}

@test "redis-server's stacks are gdb's" {
    agrees_with_gdb redis
}

@test "python3-dbg's stacks are gdb's" {
    agrees_with_gdb python
}

@test "a C++ program's stacks are gdb's" {
    agrees_with_gdb cxx
}
