#!/usr/bin/env bats
# Recordings: what they keep, where they open, and what damage does to them.

load helpers

# record COMMAND...: records it in run.hstack, without kernel frames. It has ended afterwards.
record() {
    start "$@"
    record_cpu_time run.hstack -i 5ms --method ptrace
    teardown
}

# A copy of two_threads that was built here, from a source of its own.
build_here() {
    cp "$ROOT/tests/programs/two_threads.c" .
    gcc -O2 -g -pthread two_threads.c -o app "$@"
}

record_stripped() {
    build_here
    mkdir symbols
    objcopy --only-keep-debug app symbols/app.debug
    cp app unstripped
    strip app
    record ./app
    run -0 hstack -f folded run.hstack
    shows 'app\+0x[0-9a-f]+ [0-9]+$'
    lacks 'spin'
}

shows_names_and_lines() {
    shows ";spin \(two_threads.c:$(line_of two_threads SPIN)\);turn \(two_threads.c:$(line_of two_threads TURN)\) "
}

snapshots_in() {
    hstack -f folded "$@" 2>/dev/null | awk '{ sum += $NF } END { print sum + 0 }'
}

has_snapshots() {
    (($(snapshots_in "$2") >= $1))
}

has_usage() {
    hstack -f json "$1" 2>/dev/null | jq -se '.[0].total.cpu_ns > 0' >/dev/null
}

main_thread_sleeps() {
    grep -q '^State:.S' "/proc/$PID/status"
}

@test "a recorded snapshot reads as the live one, with tail calls and without values" {
    start "$(program two_threads)"
    eventually main_thread_sleeps
    hstack --no-args -t "$PID" "$PID" >live.txt
    hstack -o run.hstack -t "$PID" "$PID"
    hstack run.hstack | diff live.txt -
    shows ' in hand_over ' "$(<live.txt)"
}

# Only a stop shows the values that a leaf keeps below sp, and a thread is stopped once it has computed a while.
has_computed() {
    awk '{ exit !($14 > 20 * $15 + 3) }' "/proc/$PID/stat"
}

@test "a recording holds no argument values" {
    start "$(program two_threads -O0 -g)"
    eventually has_computed
    run -0 hstack --strings "$PID"
    shows 'hunter2'
    hstack --strings -o run.hstack "$PID"
    run -0 hstack --strings run.hstack
    shows ' in spin \(\) '
    lacks 'password|hunter2'
}

@test "names and lines need neither the binary nor the source" {
    build_here
    record ./app
    before=$(hstack -f folded --lines run.hstack)
    rm app two_threads.c
    run -0 hstack -f folded --lines run.hstack
    shows_names_and_lines
    [[ $output == "$before" ]]
}

@test "a command's recording opens from a pipe, and converts to an equal recording" {
    hstack -q -F 1000 -o run.hstack -- awk 'BEGIN { while (i < 2000000) i++ }'
    has_snapshots 1 run.hstack
    hstack -f json run.hstack >file.json
    hstack -f json <(cat run.hstack) | diff file.json -
    hstack run.hstack -o copy.hstack
    hstack -f json copy.hstack | diff file.json -
}

@test "a perf.data converts to a recording that reads the same" {
    needs_perf_events user
    start "$(program two_threads)"
    perf record -q -N -e cpu-clock -F 500 --call-graph dwarf -o perf.data -p "$PID" -- sleep 0.2
    hstack perf.data -o perf.hstack
    diff <(hstack -f json perf.data) <(hstack -f json perf.hstack)
    diff <(hstack -f perf-script perf.data) <(hstack -f perf-script perf.hstack)
}

@test "a core file converts to a recording that reads the same" {
    start "$(program two_threads)"
    gdb -nx -batch -iex 'set auto-solib-add off' -p "$PID" -ex 'gcore core' >/dev/null 2>&1 ||
        skip "gdb cannot attach here"
    hstack core -o core.hstack
    run -0 hstack core.hstack
    shows ' in spin '
    diff <(hstack --no-args core) <(hstack core.hstack)
}

@test "-t picks threads of a recording" {
    record "$(program two_threads)"
    run -0 hstack -f folded -t "$PID" run.hstack
    shows '^main;'
    lacks 'spin'
    hstack -f json -t "$PID" run.hstack | jq -e '.total.cpu_ns == .threads[0].cpu_ns and .total.wall_ns > 0'
    run -1 hstack -t 1 run.hstack
    shows 'holds none of those threads'
    run -1 hstack --children "$PID" run.hstack
    shows 'Give each PID'
}

@test "a thread picked from a recording still names the owner of its lock, as it does live" {
    local left
    start "$(program deadlock)"
    eventually all_asleep "$PID"
    hstack -o run.hstack "$PID"
    left=$(hstack -f json run.hstack | jq '.threads[] | select(.name == "left").tid')
    run -0 hstack -t "$left" run.hstack
    shows 'ledger_lock, held by [0-9]+ "right"'
    diff <(hstack --no-args -t "$left" "$PID" | grep waiting) <(grep waiting <<<"$output")
    hstack -f json -t "$left" run.hstack | jq -e '.threads[0].wait.unseen_owner > 0'
}

@test "a stripped program gains names and lines from --debug-dir, even once it is gone, and keeps them" {
    record_stripped
    run -0 hstack -f folded --lines --debug-dir symbols run.hstack
    shows_names_and_lines
    rm app
    hstack --debug-dir symbols run.hstack -o named.hstack
    run -0 hstack -f folded --lines named.hstack
    shows_names_and_lines
}

@test "a stripped program gains names from --exe, and from debuginfod only when asked" {
    record_stripped
    run -0 hstack -f folded --lines --exe unstripped run.hstack
    shows_names_and_lines

    id=$(readelf -n app | awk '/Build ID/ { print $3 }')
    install -D symbols/app.debug "server/buildid/$id/debuginfo"
    rm app
    export DEBUGINFOD_URLS=file://$PWD/server DEBUGINFOD_CACHE_PATH=$PWD/cache
    run -0 hstack -f folded run.hstack
    lacks 'spin'
    run -0 hstack -f folded --lines --debuginfod run.hstack
    shows_names_and_lines
}

@test "files of another build give no names" {
    record_stripped
    build_here -O1
    objcopy --only-keep-debug app symbols/app.debug
    run -0 hstack -f folded --debug-dir symbols run.hstack
    lacks 'spin'
    run -1 hstack -f folded --exe app run.hstack
    shows 'no binary in run.hstack has its build id'
    lacks 'spin'
}

@test "--annotate finds the binary by its path, by --exe and under --sysroot, and refuses another build" {
    instruction='[0-9a-f]: +retq?$'
    build_here
    record ./app
    run -0 hstack --annotate spin run.hstack
    shows "$instruction"

    install -D app "root/$PWD/app"
    build_here -O1
    run hstack --annotate spin run.hstack
    shows 'another build id'
    lacks "$instruction"
    run -0 hstack --annotate spin --exe "root/$PWD/app" run.hstack
    shows "$instruction"
    run -0 hstack --annotate spin --sysroot root run.hstack
    shows "$instruction"
}

@test "root sees only the sources that the recording's owner may read" {
    needs_root
    build_here
    record ./app
    chmod 600 two_threads.c
    run -0 hstack --annotate spin run.hstack
    shows '@SPIN'
    run -0 hstack --annotate spin <(cat run.hstack)
    lacks '@SPIN'
    chown 65534 run.hstack
    run -0 hstack --annotate spin run.hstack
    lacks '@SPIN'
    hstack run.hstack -o laundered.hstack
    run -0 hstack --annotate spin laundered.hstack
    lacks '@SPIN'
}

@test "root sees only the sources that the recorded user may read, and a colleague sees their own" {
    needs_root
    build_here
    record "${ORDINARY_USER[@]}" ./app
    chown 12345 two_threads.c
    chmod 600 two_threads.c
    chmod 644 run.hstack
    run -0 hstack --annotate spin run.hstack
    shows 'two_threads.c'
    lacks '@SPIN'
    run -0 setpriv --reuid=12345 --regid=12345 --clear-groups hstack --annotate spin run.hstack
    shows '@SPIN'
}

@test "a recording opens while it is written, and after a kill, with its usage" {
    start "$(program two_threads)"
    spawn hstack -o run.hstack -F 100 "$PID"
    eventually has_usage run.hstack
    kill -KILL "$PID"
    run -1 hstack -f folded --lines run.hstack
    shows 'run.hstack is cut short.* snapshots of its first [0-9.]+ m?s were read'
    shows_names_and_lines
    shows '^main .*pthread_(clock)?join'
}

has_deadlock() {
    [[ $(hstack -f json "$1" 2>/dev/null) == *'"deadlocks":'* ]]
}

@test "a killed recording has the deadlock that was found before the kill" {
    start "$(program deadlock)"
    spawn hstack -o run.hstack -F 100 "$PID"
    eventually has_deadlock run.hstack
    kill -KILL "$PID"
    run -1 hstack run.hstack
    shows 'run.hstack is cut short'
    shows '^Found a deadlock: 2 threads'
    shows 'waits for mutex ledger_lock'
}

@test "a killed run's unnamed code is never named from another build" {
    build_here
    # So large that its names would cost the sampler too much.
    truncate -s 1G app
    start ./app
    spawn hstack -o run.hstack -F 100 --method ptrace "$PID"
    eventually has_snapshots 2 run.hstack
    kill -KILL "$PID"
    teardown
    run -1 hstack -f folded --lines run.hstack
    shows_names_and_lines
    build_here -O1
    run -1 hstack -f folded run.hstack
    shows ';app\+0x[0-9a-f]+ [0-9]+$'
    lacks 'spin'
}

@test "a full disk ends the run, and what was written opens" {
    start "$(program two_threads)"
    spawn hstack -o run.hstack -F 100 "$PID"
    eventually has_snapshots 2 run.hstack
    before=$(snapshots_in run.hstack)
    prlimit --pid "$PID" --fsize=$(($(stat -c %s run.hstack) + 20))
    status=0
    wait "$PID" || status=$?
    [[ $status == 1 && $(grep -c 'cannot write the recording: File too large' target.out) == 1 ]]
    has_snapshots "$before" run.hstack
}

@test "an earlier recording is kept as FILE.old" {
    record "$(program two_threads)"
    cp run.hstack first
    record "$(program two_threads)"
    cmp first run.hstack.old
    count=$(snapshots_in run.hstack)
    hstack run.hstack -o run.hstack
    ((count > 0 && $(snapshots_in run.hstack) == count && $(snapshots_in run.hstack.old) == count))
}

@test "a run that cannot start leaves the earlier recordings alone" {
    record "$(program two_threads)"
    cp run.hstack first
    echo older >run.hstack.old
    run -1 hstack -d 1 -o run.hstack "$PID"
    cmp first run.hstack
    [[ $(<run.hstack.old) == older ]]
}

@test "-o is checked before the command starts" {
    run -1 hstack -o missing/run.hstack -- touch started
    shows 'missing/run.hstack.*No such file or directory'
    [[ ! -e started ]]
}

@test "an empty file, and one of another kind, are named as such" {
    : >empty.hstack
    run -1 hstack empty.hstack
    shows 'empty.hstack is empty'
    echo 'main;parse 37' >text.hstack
    run -1 hstack text.hstack
    shows 'text.hstack is not .*recording'
}

@test "a newer version is refused, with the way out" {
    /usr/bin/python3 -c 'import sys, zlib
header = b"\x89HSTACK\n" + (2).to_bytes(4, "little")
sys.stdout.buffer.write(header + zlib.crc32(header).to_bytes(4, "little"))' >new.hstack
    run -1 hstack new.hstack
    shows 'new.hstack is a recording of version 2.*newer hstack'
}

@test "a cut or corrupt file is named as such, and what is readable is shown" {
    start "$(program two_threads)"
    # Ticks this far apart are written one by one.
    hstack -q -n 2 -i 450ms --method ptrace -o run.hstack "$PID"
    head -c -1 run.hstack >cut.hstack
    run -1 hstack -f folded cut.hstack
    shows 'cut.hstack is cut short'
    shows ';await;'

    cat cut.hstack <(tail -c 1 run.hstack | tr '\0-\377' '\1-\377\0') >corrupt.hstack
    run -1 hstack -f folded corrupt.hstack
    shows 'corrupt.hstack is corrupt: the chunk at byte [0-9]+ has a wrong checksum. The 4 snapshots'
    shows ';await;'

    cat run.hstack run.hstack >twice.hstack
    run -1 hstack -f folded twice.hstack
    shows "has other data after the recording's end"
}
