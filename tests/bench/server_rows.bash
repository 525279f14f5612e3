# The rows for a server under load. The details of each go to $WORK/NAME.txt.

# perf samples whole CPUs, so the row runs in a PID namespace, where it can name no other process.
if ((EUID == 0 && $$ != 1)); then
    exec unshare --pid --fork --mount-proc --kill-child bash -euo pipefail "$0"
fi
# shellcheck source=helpers.bash
source "$BENCH/helpers.bash"

SAMPLED_SECONDS=${SAMPLED_SECONDS:-5}

# is_loaded PID: the server and its children have used a quarter of a second of CPU since $cpu_before.
is_loaded() {
    (($(cpu_of "$1") - cpu_before > 250000000))
}

family_of() {
    echo "$1"
    pgrep -P "$1" || true
}

cpu_of() {
    family_of "$1" | sed 's,.*,/proc/&/schedstat,' | xargs cat 2>/dev/null | awk '{ sum += $1 } END { printf "%.0f", sum }'
}

# perf and hstack sample the same seconds. perf gets a timer on each CPU: one on the task is restarted at each
# context switch, which itself puts many of a server's samples in finish_task_switch.
compare_with_perf() {
    local name=$1 server=$2 gaps
    perf record -q --no-bpf-event -e cpu-clock -F 1999 -g -a -o perf.data -- \
        hstack -q -F 999 -d "$SAMPLED_SECONDS" --children --on-cpu -f perf-script -o ours.txt "$server" 2>>messages.log
    perf script -i perf.data --pid "$(family_of "$server" | paste -s -d ,)" --no-inline \
        -F comm,tid,time,period,event,ip,sym,symoff,dso >peer.txt 2>>messages.log
    rm perf.data
    gaps=$("$BENCH/top_ten_gap.py" ours.txt peer.txt "/proc/$server/maps" 2>"$WORK/$name.txt")
    row "$name: largest gap in perf's top ten (points)" "$(figure innermost "$gaps")" 4 "the goal" 1
    row "  with the kernel's time given to its caller" "$(figure user "$gaps")" 4 "the goal" 1
}

count_whole_stacks() {
    local name=$1 server=$2
    use_rights ptrace
    "${AS[@]}" hstack -q -F 200 -d "$SAMPLED_SECONDS" --children --on-cpu -f json "$server" >ptrace.json 2>>messages.log
    jq '{count: ([.stacks[].count] | add), incomplete, unsampled}' ptrace.json >>"$WORK/$name.txt"
    row "  ptrace alone: incomplete (% of running snapshots)" "$(jq -e 'select(.stacks != []).incomplete.share' ptrace.json)" 5 "the goal" 1
    row "  the same, or unsampled" "$(jq '.incomplete.share + (.unsampled.share // 0)' ptrace.json)" 5 "the goal" 1
}

# server_rows NAME CLIENT...: the server is $PID. The client must go on until it is ended.
server_rows() {
    local name=$1 server=$PID cpu_before
    cpu_before=$(cpu_of "$server")
    spawn "${AS_USER[@]}" "${@:2}"
    wait_until is_loaded "$server"
    compare_with_perf "$name" "$server"
    count_whole_stacks "$name" "$server"
    kill -0 "$PID" || { echo "$name: the client ended early" >&2 && cat target.out >&2 && return 1; }
}
