# What the rows share. They run in $WORK, which keeps large inputs from one run to the next.
# shellcheck disable=SC2034 # the rows read $PID

TARGETS=()
trap 'end_targets' EXIT

end_targets() {
    local target
    for target in "${TARGETS[@]}"; do
        kill -KILL -- "-$target" 2>/dev/null || true
        wait "$target" 2>/dev/null || true
    done
    TARGETS=()
}

# start COMMAND...: starts it, waits for it to print "ready", and sets $PID.
start() {
    rm -f target.out
    setsid "$@" >target.out 2>&1 </dev/null &
    PID=$!
    TARGETS+=("$PID")
    until grep -qs '^ready' target.out; do
        kill -0 "$PID"
        sleep 0.01
    done
}

# program NAME: builds tests/programs/NAME.c, and prints the path of the result.
program() {
    gcc -O2 -g -D_GNU_SOURCE -pthread "$ROOT/tests/programs/$1.c" -o "$WORK/$1" && echo "$WORK/$1"
}

# measure RUNS COMMAND...: medians of the command alone, as `wall_ms=1.5 cpu_ms=1.2 rss_kb=900`.
measure() {
    local runs=$1
    shift
    stall -n -r "$runs" -- "$@" 2>>messages.log
}

# figure NAME TEXT: the number after NAME= in what stall or measure printed.
figure() {
    grep -oP "\b$1=\K[-0-9.]+" <<<"$2"
}

calculate() {
    awk "BEGIN { print $* }"
}

# row WORK OURS PEER PEER_NAME LIMIT: one line of the table. The goal is met if OURS / PEER <= LIMIT.
row() {
    awk -v work="$1" -v ours="$2" -v peer="$3" -v name="$4" -v limit="$5" 'BEGIN {
        ratio = peer > 0 ? ours / peer : ours > 0 ? 1e9 : 0
        printf "%-58s %10.2f %10.2f  %-22s %7.3f  <= %.3g %s\n", work, ours, peer, name, ratio, limit,
            ratio <= limit ? "met" : "MISSED"
    }'
}
