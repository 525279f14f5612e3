# The pause of a thread with ten frames of 10 MB, and the time to read such a thread asleep.
# shellcheck shell=bash source=../helpers.bash
source "$BENCH/helpers.bash"

enter_public_folder big_frames
ulimit -s $((128 << 10))

# pause_under COMMAND...
pause_under() {
    figure pause_us "$("${AS[@]}" stall -b 10 -r 11 -- "$@" 2>>messages.log)"
}

for rights in root user ptrace; do
    use_rights "$rights"
    ours=$(pause_under hstack {})
    row "Longest pause, ten frames of 10 MB, ${RIGHTS_NAME[$rights]} (us)" "$ours" 3000 "the goal" 1
done
row "  the same" "$ours" "$(pause_under eu-stack -p {})" "eu-stack"

start big_frames sleep
ours=$(measure 11 hstack "$PID") peer=$(measure 11 eu-stack -i -s -p "$PID")
row "One snapshot of such a thread asleep (ms)" "$(figure wall_ms "$ours")" "$(figure wall_ms "$peer")" "eu-stack -i -s"
