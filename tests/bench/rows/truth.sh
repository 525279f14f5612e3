# Shares of programs whose true profile is known, from 2,000 snapshots. A row gives the largest error in points.
# shellcheck shell=bash source=../helpers.bash
source "$BENCH/helpers.bash"

# error_of WHO METHOD INTERVAL NAME=SHARE...
error_of() {
    local as=(env) method=$2 interval=$3
    [[ $1 == root ]] || as=(setpriv --reuid=65534 --regid=65534 --clear-groups)
    shift 3
    "${as[@]}" "$readable/hstack" -n 2000 -i "$interval" --method "$method" --on-cpu -f folded "$PID" |
        grep "${ONLY:-.}" |
        awk -v truths="$*" 'BEGIN { count = split(truths, truth, /[ =]/) }
            { all += $NF; for (i = 1; i < count; i += 2) if ($0 ~ ";" truth[i] "[; ]") part[i] += $NF }
            END { for (i = 1; i < count; i += 2) { error = 100 * part[i] / all - truth[i + 1]
                      if (error * error > worst * worst) worst = error }
                  print worst < 0 ? -worst : worst }'
}

# check NAME INTERVAL NAME=SHARE...
check() {
    local name=$1
    shift
    row "$name: root, timer (points off)" "$(error_of root auto "$@")" 3 "the goal" 1
    row "$name: root, ptrace (points off)" "$(error_of root ptrace "$@")" 10 "the goal" 1
    row "$name: ordinary user, ptrace (points off)" "$(error_of user ptrace "$@")" 10 "the goal" 1
    end_targets
}

start_as_user() {
    cp "$(program "$1")" "$readable"
    start setpriv --reuid=65534 --regid=65534 --clear-groups "$readable/$1"
}

if ((EUID != 0)); then
    echo "true shares: skipped, as comparing users needs root"
    exit
fi
readable=$(mktemp -d)
trap 'end_targets; rm -r "$readable"' EXIT
chmod 755 "$readable"
cp "$BUILD/hstack" "$readable"

start_as_user split
check split 2.5ms heavy=60 medium=30 light=10

start_as_user lockstep
check lockstep 5ms tick_work=20 other_work=80

start_as_user bursts
ONLY=_part check bursts 2.5ms first_part=33.3 second_part=33.3 third_part=33.3

start_as_user syscall_mix
perf record -q -e cpu-clock -F 4001 -p "$PID" -o truth.data -- sleep 5
in_calls=$(perf report -i truth.data --stdio --sort symbol 2>>messages.log | awk '$3 == "compute" { print 100 - $1 }')
check syscall_mix 2.5ms "call_kernel=$in_calls"
