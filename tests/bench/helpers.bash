# What the rows share. They run in $WORK, which keeps large inputs from one run to the next.
# shellcheck disable=SC2034 # the rows read $PID, $AS and $RIGHTS_NAME

TARGETS=()
PUBLIC=
trap clean_up EXIT

clean_up() {
    end_targets
    rm -rf "$PUBLIC"
}

end_targets() {
    local target
    for target in "${TARGETS[@]}"; do
        kill -KILL -- "-$target" 2>/dev/null || true
        wait "$target" 2>/dev/null || true
    done
    TARGETS=()
}

# spawn COMMAND...: starts it in a session of its own, with its output in ./target.out, and sets $PID.
spawn() {
    rm -f target.out
    setsid "$@" >target.out 2>&1 </dev/null &
    PID=$!
    TARGETS+=("$PID")
}

# wait_until COMMAND...: waits until it succeeds, and fails if $PID ends first.
wait_until() {
    until "$@"; do
        kill -0 "$PID" || { cat target.out >&2 && return 1; }
        sleep 0.01
    done
}

# start COMMAND...: spawns it, and waits for it to print "ready".
start() {
    spawn "$@"
    wait_until grep -qs '^ready' target.out
}

# program NAME: builds tests/programs/NAME.c, and prints the path of the result.
program() {
    gcc -O2 -g -D_GNU_SOURCE -pthread "$ROOT/tests/programs/$1.c" -o "$WORK/$1" && echo "$WORK/$1"
}

AS_USER=(setpriv --reuid=65534 --regid=65534 --clear-groups)
declare -A RIGHTS_NAME=([root]=root [user]='a user' [ptrace]='ptrace alone')

# enter_public_folder PROGRAM...: moves to a temporary folder that an ordinary user can use too, and puts hstack
# and those programs there and on $PATH. Ends the row unless this is root.
enter_public_folder() {
    local name
    if ((EUID != 0)); then
        echo "$(basename "$0" .sh): skipped, as comparing users needs root"
        exit
    fi
    PUBLIC=$(mktemp -d)
    chmod 777 "$PUBLIC"
    cd "$PUBLIC" || exit
    cp "$BUILD/hstack" "$WORK/stall" .
    ln -s "$WORK/messages.log" .
    for name in forbid "$@"; do
        cp "$(program "$name")" .
    done
    PATH=$PUBLIC:$PATH
}

# use_rights root|user|ptrace: sets the command prefix $AS. The last is a user who may open no perf event.
use_rights() {
    case $1 in
    root) AS=(env) ;;
    user) AS=("${AS_USER[@]}") ;;
    ptrace) AS=("${AS_USER[@]}" forbid perf_event_open 1) ;;
    esac
}

# median: of the numbers on standard input, one to a line.
median() {
    sort -g | awk '{ sorted[NR] = $1 } END { print sorted[int((NR + 1) / 2)] }'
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
# A row without a LIMIT has no goal.
row() {
    [[ -n $2 && -n $3 ]] || { echo "$1: no result; see $WORK/messages.log" >&2 && return 1; }
    awk -v work="$1" -v ours="$2" -v peer="$3" -v name="$4" -v limit="${5-}" 'BEGIN {
        ratio = peer > 0 ? ours / peer : ours > 0 ? 1e9 : 0
        printf "%-58s %10.2f %10.2f  %-22s %7.3f", work, ours, peer, name, ratio
        print (limit == "" ? "" : sprintf("  <= %.3g %s", limit, ratio <= limit ? "met" : "MISSED"))
    }'
}
