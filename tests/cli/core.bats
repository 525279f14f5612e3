#!/usr/bin/env bats
# Core files, from the kernel and from gcore, beside gdb.

load helpers
load saved/helpers

GDB=(gdb -q -nx -batch -iex 'set debuginfod enabled off')

gcore_of() {
    "${GDB[@]}" -readnever -p "$1" -ex 'gcore core' >/dev/null 2>&1 || true
    [[ -s core ]] || skip "gdb cannot attach here"
}

# Each frame as "LWP function file:line", from gdb's text or from hstack's.
frames() {
    awk '/^Thread/ { match($0, /LWP [0-9]+/); thread = substr($0, RSTART + 4, RLENGTH - 4) }
        /^#/ && thread { name = $3 == "in" ? $4 : $2; sub(/^(__GI_)?_*/, "", name)
            print thread, name, $(NF - 1) == "at" ? $NF : "" }' | sort -s -n -k 1,1
}

agrees_with_gdb() {
    equals "$(hstack core | frames)" "$("${GDB[@]}" "$1" core -ex 'thread apply all bt' 2>/dev/null | frames)"
}

@test "the thread that got the signal comes first, with the signal and its arguments" {
    dump "$(program crash -O0 -g)"
    run -0 hstack core
    shows "^#0 .* in divide \(whole=7, parts=42, unit=0x[0-9a-f]+\) at crash.c:$(line_of crash FAULT)$" "${lines[1]}"
    shows "^#1 .* in doomed .* at crash.c:$(line_of crash CALL)$" "${lines[2]}"
    equals "$(grep -c 'signal SIGSEGV' <<<"$output")" 1
    shows "waiting to join thread [0-9]+"
    equals "$(hstack -f json core | jq -c '[.threads[] | [.signal, .state]] | sort')" '[[null,"waiting"],[11,"running"]]'
    agrees_with_gdb "$(program crash -O0 -g)"
}

@test "text that the core leaves out is read from the program's file" {
    dump "$(program crash -O0 -g)"
    run -0 hstack --strings core
    shows 'unit=0x[0-9a-f]+ "slices"'
}

@test "a thread that aborts is not waiting in the call that killed it" {
    dump "$(program crash)" abort
    run -0 hstack core
    shows "signal SIGABRT"
    shows " in give_up "
    lacks "waiting in"
}

@test "stacks lead out of a signal stack, the vdso and an overflow" {
    dump "$(program crash -O0 -g)" handler
    shows "give_up on_fault .* divide doomed" "$(hstack core | frames | cut -d ' ' -f 2 | xargs)"
    dump "$(program crash -O0 -g)" vdso
    run -0 hstack core
    shows "in tell_time "
    lacks incomplete
    dump "$(program crash -O0 -g)" overflow
    run -0 hstack core
    shows "^#[0-9]{4} .* in recurse \(depth=0\)"
    lacks incomplete
}

@test "a 32-bit core is read" {
    [[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
    dump "$(program crash -m32 -O0 -g)"
    run -0 hstack core
    shows "in divide \(whole=7, parts=42, "
    shows "in main \("
    shows "waiting to join thread"
}

@test "gcore's core shows the deadlock, also from outside the PID namespace" {
    needs_namespaces
    start unshare --pid --fork --mount-proc --kill-child "$(program deadlock)"
    gcore_of "$(xargs <"/proc/$PID/task/$PID/children")"
    run -0 hstack core
    lacks "signal|incomplete"
    equals "$(grep -c 'deadlock of 2 threads' <<<"$output")" 1
    equals "$(grep -c 'waiting for mutex accounts_lock, held by' <<<"$output")" 2
    shows "waiting on condition variable news"
}

@test "a timed wait that was stopped before is still explained" {
    start "$(program timed_lock)"
    kill -STOP "$PID"
    eventually grep -q 'T (stopped)' "/proc/$PID/status"
    kill -CONT "$PID"
    eventually bash -c "! grep -h State /proc/$PID/task/*/status | grep -qv sleeping"
    gcore_of "$PID"
    run -0 hstack core
    shows "waiting for mutex turnstile, held by $PID"
}

@test "redis-server's core has the frames that gdb finds" {
    spawn redis-server --port 0 --unixsocket redis.sock --save ''
    eventually grep -qi 'ready to accept' target.out
    gcore_of "$PID"
    addresses() { awk '/^Thread/ { seen = 1 } seen && /^#/ && $3 == "in" && /\?\? | in (ae|bio|main)/ { print $2 }' | sort; }
    equals "$(hstack core | addresses)" "$("${GDB[@]}" redis-server core -ex 'thread apply all bt' 2>/dev/null | addresses)"
    run -0 hstack --group core
    shows "3 threads"
    shows " in aeMain "
    lacks incomplete
}

@test "-t narrows a core to one thread" {
    dump "$(program crash)"
    tid=$(hstack -f json core | jq '.threads[] | select(.signal) | .tid')
    equals "$(hstack -t "$tid" core | grep -c '^Thread')" 1
    run -1 hstack -t 1 core
    shows "none of the selected threads"
}

@test "a program that has changed gives no names, until --exe or --sysroot finds the old one" {
    cp "$(program crash)" app
    dump ./app
    mkdir -p "root$PWD"
    mv app "root$PWD/app"
    cp "$(program crash -O0 -g)" app
    run -0 hstack core
    shows "app: the file has changed since"
    lacks " in (divide|doomed|main|recurse) "
    run -0 hstack --exe "root$PWD/app" core
    shows " in divide "
    run -0 hstack --sysroot root core
    shows " in divide "
    lacks "incomplete|not there"
    run -1 hstack --exe app core
    shows "--exe app is not the program that ran"
    lacks " in divide "
}

@test "a program without a build id is known by its first page and its date" {
    cp "$(program crash -O2 -g -Wl,--build-id=none)" app
    dump ./app
    shows " in divide " "$(hstack core)"
    touch -d tomorrow app
    lacks " in divide " "$(hstack core 2>&1)"
    shows " in divide " "$(hstack --exe app core 2>&1)"
    cp "$(program crash -O0 -g -Wl,--build-id=none)" app
    touch -d yesterday app
    lacks " in divide " "$(hstack core 2>&1)"
}

@test "a core cut by ulimit shows what it holds, and says what it lacks" {
    CORE_KB=100 dump "$(program crash)"
    run -1 hstack core
    shows "^#0 .* in divide "
    shows "incomplete: no more of the stack was recorded"
    shows "core: it is cut short, at [0-9]+ of [0-9]+ bytes.*ulimit -c unlimited"
}

@test "foreign and piped cores, and programs, get the way out" {
    dump "$(program crash)"
    run -1 bash -c 'cat core | hstack -'
    shows "Save it to a file"
    shows " in divide " "$(hstack - <core)"
    run -1 hstack "$(program crash)"
    shows "not a core file"
    printf '\xf3' | dd of=core bs=1 seek=18 conv=notrunc status=none
    run -1 hstack core
    shows '"crash", pid [0-9]+, 2 threads, signal 11.* another architecture, RISC-V'
}

@test "a core makes root show no source that its owner or its process could not read" {
    needs_root
    build_with_secret_source crash
    dump ./crash
    shows "nowhere = whole" "$(hstack -f report core)"
    give_away core
    lacks "nowhere = whole" "$(hstack -f report core)"
    dump "${ORDINARY_USER[@]}" ./crash
    chown 0:0 core
    run -0 hstack -f report core
    shows "divide"
    lacks "nowhere = whole"
}

@test "a user who was handed a core sees the sources that they can read" {
    dump "$(program crash)"
    chmod 644 core
    run -0 "${ORDINARY_USER[@]}" hstack -f report core
    shows "nowhere = whole"
}

@test "no damage to a core crashes hstack" {
    dump "$(program crash -O2 -g -static)"
    "$ROOT/tests/cli/saved/damage.py" core 40
}
