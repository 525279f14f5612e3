#!/usr/bin/env bats
# Real work in $PYTHON beside $PY_SPY, and other builds of that interpreter.
# shellcheck disable=SC2030,SC2031 # each test sets $output for itself

load ../cli/helpers

SCRIPTS=$ROOT/tests/programs/python

config() {
    "$PYTHON" -c "import sysconfig; print(sysconfig.get_config_var('$1') or '')"
}

py_spy_knows() {
    [[ ! $(config Py_GIL_DISABLED) ]] && "$PYTHON" -c 'import sys; sys.exit(sys.version_info >= (3, 14))'
}

# Of the stacks that were taken, 97% must be whole, and `mostly` must hold most, as it does for py-spy.
samples_real_work() {
    start env OPENBLAS_NUM_THREADS=1 "$PYTHON" "$SCRIPTS/real_work.py" "$1"
    output=$(hstack -q -F 500 -d 2 --on-cpu -f folded "$PID" | grep -vF '[unsampled]')
    local unread ours peer=
    unread=$(share_of 'unread-Python|_PyEval_EvalFrameDefault') ours=$(share_of '[.;]mostly[; ]')
    STACKS=$output
    if py_spy_knows; then
        "$PY_SPY" record -r 100 -d 2 -f raw -o peer.folded -p "$PID" >peer.log
        output=$(<peer.folded)
        peer=$(share_of ';mostly ')
    fi
    echo "# $1: $ours% in its main function (py-spy: ${peer:-cannot read this version}), $unread% unread" >&3
    within "$unread" 0 3
    within "$ours" 100 45
}

@test "numpy's frames follow those of its Python callers" {
    "$PYTHON" -c 'import numpy' || skip "conda-forge has no numpy for this version"
    samples_real_work numpy
    shows 'mostly;(.*;)?sort;.+ [0-9]+$' "$STACKS"
}

@test "an asyncio server" {
    samples_real_work asyncio
    shows 'run_forever;.*serve;.*mostly;.*ratio' "$STACKS"
}

@test "a pool of threads" {
    samples_real_work pool
    shows '_worker;.*mostly;.*<lambda>' "$STACKS"
}

@test "sleepers have py-spy's files and lines" {
    py_spy_knows || skip "py-spy cannot read this version"
    start "$PYTHON" "$SCRIPTS/sleepers.py"
    eventually all_asleep "$PID"
    diff <("$PY_SPY" dump --full-filenames -p "$PID" | grep -oP ' \(\K.*\.py:\d+' | sort) \
        <(hstack "$PID" | grep -oP ' at \K.*\.py:\d+' | sort)
}

@test "a stripped interpreter" {
    strip -o python3 "$PYTHON"
    PYTHONHOME=$(config prefix) LD_LIBRARY_PATH=$(config LIBDIR) start ./python3 "$SCRIPTS/call_chains.py" 1 1 0
    run -0 "$PYTHON" "$SCRIPTS/judge_chains.py" 1 < <("$BUILD/every-instruction" "$PID" 10000)
    shows '^true=(98|99|100)[0-9][0-9] .* impossible=0'
}

shows_embedded_frames() {
    PYTHONHOME=$(config prefix) start ./host
    eventually all_asleep "$PID"
    run -0 hstack "$PID"
    shows 'in host_callback .* in plugin \(\) at <string>:2 .* in <module> .* in run_plugin .* in main ' "${output//$'\n'/ }"
    lacks '_PyEval_EvalFrameDefault|incomplete'
}

@test "a program that embeds libpython" {
    local library
    library=$(config LIBDIR)/libpython$(config LDVERSION).so
    [[ -e $library ]] || skip "this build has no shared library"
    gcc -g "$ROOT/tests/runtimes/embedder.c" "$library" -Wl,-rpath,"$(config LIBDIR)" -o host
    shows_embedded_frames
}

@test "a static program with Debian's Python linked into it" {
    PYTHON=/usr/bin/python3
    local library
    library=$(config LIBPL)/$(config LIBRARY)
    [[ -e $library ]] || skip "libpython3-dev is not installed"
    gcc -g -static "$ROOT/tests/runtimes/embedder.c" "$library" -lexpat -lz -lm -o host 2>link.log
    shows_embedded_frames
}

@test "a greenlet's stack ends at its own start" {
    "$PYTHON" -c 'import greenlet' || skip "conda-forge has no greenlet for this version"
    start "$PYTHON" -c '
import greenlet, time
def inner(): print("ready", flush=True); time.sleep(1000)
def starts(): inner()
def parent(): greenlet.greenlet(starts).switch()
parent()'
    eventually all_asleep "$PID"
    run -0 hstack "$PID"
    shows ' in inner .* in starts ' "${output//$'\n'/ }"
    lacks 'in parent|incomplete'
}
