#!/usr/bin/env bats
# Python's frames, thread names and GIL. `make test-runtimes` runs this file with each version as $PYTHON.
# shellcheck disable=SC2030,SC2031 # each test sets $PID for itself

load helpers
load python_helpers

PYTHON=${PYTHON:-/usr/bin/python3}
SCRIPTS=$ROOT/tests/programs/python

python_says() {
    "$PYTHON" -c "import sys, sysconfig; sys.exit(not ($1))"
}

needs_gil() {
    python_says 'not sysconfig.get_config_var("Py_GIL_DISABLED")' || skip "this build has no GIL"
}

@test "the offsets are those of this Python's headers" {
    skip_if_sanitized
    "$ROOT/scripts/cpython-layouts" --check "$PYTHON"
}

@test "sleepers have the names, frames and lines that Python gives them, and are not woken" {
    cp "$SCRIPTS/sleepers.py" .
    start_as user "$PYTHON" "$PWD/sleepers.py"
    eventually all_asleep "$PID"
    local before
    before=$(cat "/proc/$PID/task/"*/schedstat)
    run -0 as_rights user hstack --strings "$PID"
    shows_expected_frames
    [[ $(cat "/proc/$PID/task/"*/schedstat) == "$before" ]]
    [[ $(stack_of callback | tr '\n' ' ') =~ '<lambda> '.*libffi.*sort.*ffi_call.*' sort_in_libc ' ]]

    as_rights user hstack -n 2 -o run.hstack "$PID"
    run -0 hstack run.hstack -f report
    shows '"MainThread" +<module> +sleepers.py:[0-9]+ +in '
    as_rights user hstack -o single.hstack "$PID"
    run -0 hstack single.hstack -f stacks
    shows_expected_frames

    run -0 as_rights user hstack --native "$PID"
    shows _PyEval_EvalFrameDefault
    lacks 'sleepers\.py|MainThread'
    ln -s "$(command -v hstack)" gstack
    run -0 ./gstack "$PID"
    shows _PyEval_EvalFrameDefault
}

@test "a core file has the same frames" {
    MALLOC_ARENA_MAX=1 start "$PYTHON" "$SCRIPTS/sleepers.py"
    eventually all_asleep "$PID"
    gcore -o core "$PID" >gcore.log 2>&1
    run -0 hstack "core.$PID"
    shows_expected_frames
}

@test "threads are matched in a PID namespace" {
    skip_if_sanitized
    needs_root
    unshare --pid --fork --mount-proc true || skip "no PID namespace can be made here"
    start unshare --pid --fork --mount-proc "$PYTHON" "$SCRIPTS/sleepers.py"
    PID=$(pgrep -P "$PID")
    eventually all_asleep "$PID"
    run -0 hstack "$PID"
    shows_expected_frames
}

hstack_shows_gil_waits() {
    output=$(hstack "$PID")
    (($(grep -c 'waiting for the GIL, held by [0-9]* "holder"' <<<"$output") == 2))
}

@test "the GIL is a lock with an owner" {
    needs_gil
    start "$PYTHON" "$SCRIPTS/gil_holder.py"
    eventually hstack_shows_gil_waits
    shows ' in keeps_gil ' "$(stack_of holder)"
}

@test "a cycle through the GIL is a deadlock" {
    skip_if_sanitized
    needs_gil
    start "$PYTHON" -c '
import ctypes, threading
mutex, has_locked = ctypes.create_string_buffer(64), []
def keeps_mutex():
    has_locked.append(ctypes.CDLL(None).pthread_mutex_lock(mutex))
    while True: pass
threading.Thread(target=keeps_mutex).start()
libc = ctypes.PyDLL(None)
while not has_locked: pass
libc.write(1, b"ready\n", 6), libc.pthread_mutex_lock(mutex)'
    eventually bash -c "hstack $PID | grep 'keeps_mutex at <string>:6 waits for the GIL'"
}

@test "no instruction of a call or a return shows a stack that never was" {
    start taskset -c "$(awk '{ print $39 }' /proc/self/stat)" "$PYTHON" "$SCRIPTS/call_chains.py" 1 1 0
    local mode
    for mode in '' only-heap; do
        # shellcheck disable=SC2086 # an empty mode is no argument
        taskset "$(taskset -p "$PID" | sed 's/.* //')" "$BUILD/every-instruction" "$PID" "${STEPS:-5000}" $mode >steps
        run -0 "$PYTHON" "$SCRIPTS/judge_chains.py" 1 <steps
        shows 'impossible=0'
        (($(grep -oP 'true=\K\d+' <<<"$output") >= ${STEPS:-5000} * 98 / 100))
    done
}

@test "a running thread leads to its Python line, with any rights" {
    local rights
    printf 'import json\ndef spin():\n    while True: json.dumps([1] * 999)\nprint("ready", flush=True)\nspin()\n' >spin.py
    for rights in "${ALL_RIGHTS[@]}"; do
        start_as "$rights" "$PYTHON" spin.py
        eventually as_rights "$rights" bash -c "hstack -n 20 -f report $PID | grep -E 'spin +spin.py:3 +while True: json.dumps'"
        kill "$PID"
    done
}

@test "a thread that may not be stopped has its Python frames all the same" {
    printf 'def spin():\n    while True: pass\nprint("ready", flush=True)\nspin()\n' >spin.py
    grep -q exec_start /proc/self/sched || skip "this kernel does not show se.exec_start"
    start strace -o /dev/null -e trace=none "$PYTHON" spin.py
    PID=$(pgrep -P "$PID")
    eventually bash -c "hstack $PID 2>&1 | tr '\n' ' ' | grep -E ' in spin .* in <module> .*native frames are left out'"
    eventually bash -c "hstack -n 20 -f folded $PID | grep -E '<module>;spin '"
}

@test "long writes are not cut, and their thread's CPU time has its Python line" {
    skip_if_sanitized
    grep -q exec_start /proc/self/sched || skip "this kernel does not show se.exec_start"
    start "$PYTHON" -c '
import os, subprocess
def work(): return sum(range(300000))
reader = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
for turn in range(10**9):
    work()
    assert os.write(reader.stdin.fileno(), bytes(1 << 22)) == 1 << 22
    turn == 3 and print("ready", flush=True)'
    eventually bash -c "hstack -F 1000 -n 200 -f folded $PID | grep -E '<module>;work '"
    kill -0 "$PID"
    lacks Error "$(<target.out)"
}

@test "a timer's sample is marked, and goes to no Python line" {
    skip_if_sanitized
    needs_perf_events user
    start "$PYTHON" "$SCRIPTS/call_chains.py" 1000 3 0
    record_cpu_time chains.folded -F 500 --method timer --on-cpu
    run -0 "$PYTHON" "$SCRIPTS/judge_chains.py" 3 <chains.folded
    shows '^true=0 marked=[1-9][0-9]* impossible=0'
}

@test "a command is sampled, also through a wrapper that execs Python" {
    skip_if_sanitized
    printf 'import time\ndef spin():\n    while time.process_time() < 0.2: pass\nspin()\n' >spin.py
    eventually bash -c "hstack -q -o out.folded -- env '$PYTHON' spin.py && grep -E '<module>;spin[; ]' out.folded"
}

@test "--tasks lists suspended asyncio tasks from 3.14, and says so before" {
    skip_if_sanitized
    start "$PYTHON" "$SCRIPTS/suspended_tasks.py"
    eventually all_asleep "$PID"
    run -0 hstack --tasks "$PID"
    if python_says 'sys.version_info < (3, 14)'; then
        shows '^hstack: asyncio tasks can be listed from Python 3.14'
        return
    fi
    shows '"feed".* in sleep .* in lines .*tasks.py:7 .* in follow .*tasks.py:11 ' "${output//$'\n'/ }"
    shows ' in Event.wait .* in fetch .*tasks.py:16 .* in handle .*tasks.py:20 ' "${output//$'\n'/ }"
    shows '"Task-1"'
    lacks incomplete
    run -0 hstack --tasks -f folded "$PID"
    (($(count_of 'handle;fetch;Event.wait ') == 300))
}

@test "damaged structures give a marked stack, and no value" {
    needs_gil
    python_says 'sys.version_info >= (3, 11)' || skip "damaged.py knows the frames of 3.11 and later"
    local damage
    for damage in cycle cut wild-frame wild-code not-code not-a-name huge-table huge-name thread-cycle; do
        start "$PYTHON" "$SCRIPTS/damaged.py" "$damage"
        eventually all_asleep "$PID"
        run -0 timeout 20 hstack "$PID"
        lacks the-value-of-a-variable
        if [[ $damage == thread-cycle ]]; then
            shows ' in victim '
        else
            shows "incomplete: the interpreter's frames were being linked.* damaged"
            lacks '\.py:'
        fi
    done
}

@test "a version that is not known, and another language, get one line" {
    skip_if_sanitized
    printf '#include <unistd.h>\nchar _PyRuntime[64] = {1};\nconst unsigned long Py_Version = 0x036300f0;
        int main(void) { write(1, "ready\\n", 6); pause(); }' | gcc -xc - -rdynamic -o python
    start ./python
    run -0 hstack "$PID"
    shows '^hstack: .*/python is Python 3.99. Python frames need .* only native ones are shown$'
    shows ' in main '

    cp "$(command -v sleep)" ruby3.1
    spawn ./ruby3.1 1000
    eventually grep -q ruby "/proc/$PID/comm"
    eventually all_asleep "$PID"
    run -0 hstack "$PID"
    shows '^hstack: Ruby methods are not shown'
}
