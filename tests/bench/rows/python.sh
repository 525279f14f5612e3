# Python's frames: how true they are, and what they cost beside py-spy and austin from conda-forge.
# shellcheck shell=bash
# shellcheck source=../helpers.bash
source "$BENCH/helpers.bash"

PYTHON=${PYTHON:-/usr/bin/python3}
SCRIPTS=$ROOT/tests/programs/python
PEERS=${PYTHON_PEERS:-$WORK/python-peers}
if [[ ! -d $PEERS ]] && ! micromamba create -qy -p "$PEERS" -c conda-forge py-spy austin >>messages.log 2>&1; then
    echo "python: skipped, as its peers come from micromamba"
    exit
fi
PATH=$PATH:$PEERS/bin

# total REGEX FILE: the count of the folded stacks that match.
total() {
    awk -v pattern="$1" '$0 ~ pattern { sum += $NF } END { print sum + 0 }' "$2"
}

start "$PYTHON" "$SCRIPTS/call_chains.py" 30 3 0
counts=$(hstack -q -F 2000 -d 3 --on-cpu -f folded "$PID" | "$PYTHON" "$SCRIPTS/judge_chains.py" 3 2>>messages.log)
end_targets
row "Python, leaves of 1 us: impossible stacks" "$(figure impossible "$counts")" 0 none 0
row "  incomplete stacks" "$(figure marked "$counts")" "$(figure true "$counts")" "complete ones" 0.01

for threads in 1 4; do
    start "$PYTHON" "$SCRIPTS/self_timed.py" "$threads" 3.3
    hstack -q -F 500 -d 3 --on-cpu -o python.folded "$PID"
    wait "$PID"
    all=$(total . python.folded)
    gap=$(for name in count_up parse compress; do
        calculate "100 * $(total ";${name}[; ]" python.folded) / $all - $(figure "$name" "$(<target.out)")"
    done | tr -d - | sort -g | tail -n 1)
    row "Python, a pool of $threads: largest error of a share (points)" "$gap" 10 "the goal" 1
done

# cpu_us COMMAND...: its CPU time for each sample of the busy thread in ./python.folded.
cpu_us() {
    local cost samples
    cost=$(measure 1 "$@")
    # austin writes a line for each sample, with its time.
    if [[ $1 == austin ]]; then samples=$(grep -c take_turns python.folded); else samples=$(total take_turns python.folded); fi
    calculate "1000 * $(figure cpu_ms "$cost") / $samples"
}

start "$PYTHON" "$SCRIPTS/call_chains.py" 1000 30 0
ours=$(cpu_us hstack -q -F 400 -d 3 -o python.folded "$PID")
peer=$(cpu_us py-spy record --native -r 400 -d 3 -f raw -o python.folded -p "$PID")
end_targets
row "Python: CPU for a sample with native frames (us)" "$ours" "$peer" "py-spy --native" 0.2

start "$PYTHON" "$SCRIPTS/call_chains.py" 1000 30 100
ours=$(cpu_us hstack -q -F 200 -d 3 -o python.folded "$PID")
peer=$(cpu_us austin -i 5ms -x 3 -o python.folded -p "$PID")
end_targets
row "  with 100 idle threads" "$ours" "$peer" austin 0.2

# pause_us COMMAND...: the median pause under a command that takes 200 samples. Each has a CPU of its own.
pause_us() {
    start taskset -c 1 "$PYTHON" "$SCRIPTS/pauses.py" 200
    taskset -c 0 "$@" -p "$PID" >>messages.log 2>&1
    kill "$PID"
    wait "$PID"
    tail -n 1 target.out
}

ours=$(pause_us hstack -q -F 100 -d 2 -o python.folded)
peer=$(pause_us py-spy record -r 100 -d 2 -f raw -o python.folded)
row "Python: pause of a thread 40 frames deep (us)" "$ours" "$peer" py-spy 0.1
