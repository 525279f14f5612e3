# Shares of programs whose true profile is known, from 2,000 snapshots. A row gives the largest error in points.
# shellcheck shell=bash source=../helpers.bash
source "$BENCH/helpers.bash"

# error_of RIGHTS INTERVAL NAME=SHARE...
error_of() {
    local interval=$2
    use_rights "$1"
    shift 2
    "${AS[@]}" hstack -n 2000 -i "$interval" --on-cpu -f folded "$PID" 2>>messages.log |
        grep "${ONLY:-.}" |
        awk -v truths="$*" 'BEGIN { count = split(truths, truth, /[ =]/) }
            { all += $NF; for (i = 1; i < count; i += 2) if ($0 ~ ";" truth[i] "[; ]") part[i] += $NF }
            END { for (i = 1; i < count; i += 2) { error = 100 * part[i] / all - truth[i + 1]
                      if (error * error > worst * worst) worst = error }
                  if (all) print (worst < 0 ? -worst : worst + 0) }'
}

# check NAME INTERVAL NAME=SHARE...
check() {
    local rights
    local -A goal=([root]=4 [user]=6 [ptrace]=10)
    for rights in root user ptrace; do
        row "$1, ${RIGHTS_NAME[$rights]} (points off)" "$(error_of "$rights" "${@:2}")" "${goal[$rights]}" "the goal" 1
    done
    end_targets
}

enter_public_folder split lockstep bursts syscall_mix

start "${AS_USER[@]}" ./split
check split 2.5ms heavy=60 medium=30 light=10

start "${AS_USER[@]}" ./lockstep
check lockstep 5ms tick_work=20 other_work=80

start "${AS_USER[@]}" ./bursts
ONLY=_part check bursts 2.5ms first_part=33.3 second_part=33.3 third_part=33.3

start "${AS_USER[@]}" ./syscall_mix
perf record -q -e cpu-clock -F 4001 -p "$PID" -o truth.data -- sleep 5
in_calls=$(perf report -i truth.data --stdio --sort symbol 2>>messages.log | awk '$3 == "compute" { print 100 - $1 }')
check syscall_mix 2.5ms "call_kernel=$in_calls"
