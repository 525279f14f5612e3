# The throughput that a loop of 20 µs requests loses when it is sampled at 999 Hz.
# shellcheck shell=bash source=../helpers.bash
source "$BENCH/helpers.bash"

enter_public_folder workload
# The server and its client share the last CPU, and the tool starts on the first.
cpus=$(taskset -pc $$ | sed 's/.*: //')
start taskset -c "${cpus##*[,-]}" "${AS_USER[@]}" workload requests 20

# rate_under TOOL...: replies in a second, while the tool runs the command that counts them.
rate_under() {
    rm -f measured perf.data
    taskset -c "${cpus%%[,-]*}" "${AS[@]}" "$@" ./workload measure 700 >/dev/null 2>>messages.log &&
        awk '{ value[$1] = $2 } END { print 1e6 * value["replies"] / value["elapsed"] }' measured
}

declare -A goal=([root]=0.25 [user]=1)
for rights in root user; do
    use_rights "$rights"
    perf=(perf record -q --no-bpf-event -e cpu-clock -F 999 --call-graph dwarf)
    # Newer kernels refuse a user's event that asks for kernel call chains.
    [[ $rights == root ]] || perf+=(--all-user --user-callchains)
    if ! "${AS[@]}" "${perf[@]}" -o "probe-$rights.data" true 2>>messages.log; then
        echo "requests: skipped for ${RIGHTS_NAME[$rights]}, who may not use perf here"
        continue
    fi
    # They take turns, as the machine's speed drifts.
    for _ in {1..5}; do
        ours=$(rate_under hstack -F 999 -f report -p "$PID" --)
        alone=$(rate_under env)
        peer=$(rate_under "${perf[@]}" -p "$PID" --)
        calculate "100 - 100 * $ours / $alone" >&3
        calculate "100 - 100 * $peer / $alone" >&4
    done 3>ours.losses 4>peer.losses
    row "20 us requests lost at 999 Hz, ${RIGHTS_NAME[$rights]} (%)" "$(median <ours.losses)" "$(median <peer.losses)" \
        "perf record, dwarf" "${goal[$rights]}"
done
