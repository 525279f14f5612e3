# The pauses of a live target, and the time and memory that hstack uses, as stall.c measures them.
# shellcheck shell=bash
# shellcheck source=../helpers.bash
source "$BENCH/helpers.bash"

cc -O2 -D_GNU_SOURCE "$BENCH/floor.c" -o floor

# on_target IDLE_THREADS RUNS COMMAND...: the figures of stall.c for a command that reads its target.
on_target() {
    local threads=$1 runs=$2
    shift 2
    stall -t "$threads" -r "$runs" -- "$@" 2>>messages.log
}

# noise_beside RESULT THREADS RUNS: the pauses of the same target, beside a neighbour that is busy for as long.
# shellcheck disable=SC2016 # for the inner shell
noise_beside() {
    on_target "$2" "$3" sh -c 'timeout "$0" cat /dev/zero >/dev/null || true' "$(calculate "$(figure wall_ms "$1") / 1000")"
}

core_share() {
    calculate "100 * $(figure cpu_ms "$1") / $(figure wall_ms "$1")"
}

# perf_cost HZ SECONDS: what the target loses under perf record, and the CPU of that and of its report.
perf_cost() {
    local record report
    record=$(on_target 0 3 perf record -q -F "$1" --call-graph dwarf -o live.data -p {} -- sleep "$2")
    report=$(measure 3 perf report -i live.data --stdio)
    # Its wall time includes starting and ending, when nothing is sampled.
    echo "lost_ms=$(lost_ms "$record") wall_ms=$(figure wall_ms "$record") cpu_ms=$(calculate "$(figure cpu_ms "$record") + $(figure cpu_ms "$report")")"
}

lost_ms() {
    calculate "$(figure lost_pct "$1") * $(figure wall_ms "$1") / 100"
}

declare -A wall
for threads in 0 1000 10000; do
    runs=$((threads == 10000 ? 7 : 41))
    floor=$(figure pause_us "$(on_target "$threads" 41 floor {} 1 0)")
    ours=$(on_target "$threads" "$runs" hstack {})
    wall[$threads]=$(figure wall_ms "$ours")
    noise=$(figure pause_us "$(noise_beside "$ours" "$threads" "$runs")")
    row "Longest pause, $threads idle threads (us)" "$(figure pause_us "$ours")" "$(calculate "($floor > $noise ? $floor : $noise)")" "floor.c or noise" 1.25
    if ((threads < 10000)); then
        peer=$(on_target "$threads" $((threads ? 5 : 21)) eu-stack -i -s -p {})
        row "  that snapshot, 20 calls deep (ms)" "${wall[$threads]}" "$(figure wall_ms "$peer")" "eu-stack -i -s" \
            "$(calculate "$threads ? 0.05 : 0.25")"
        row "  its memory (KiB)" "$(figure rss_kb "$ours")" "$(figure rss_kb "$peer")" "eu-stack -i -s" 1
    fi
    ((threads == 0)) || row "  wake-ups of idle threads" "$(figure wakeups "$ours")" 0 "none" 0
done
row "One snapshot, 10,000 threads (ms)" "${wall[10000]}" "${wall[1000]}" "1,000 threads" 12

ours=$(on_target 1000 3 hstack -n 200 -i 10ms {})
row "200 samples at 10 ms as stacks, 1,000 idle threads (ms)" "$(figure wall_ms "$ours")" 2000 "the 200 slots" 1.25
row "  wake-ups of idle threads" "$(figure wakeups "$ours")" 0 "none" 0
ours=$(on_target 1000 1 hstack -d 20 -f report {})
row "100 Hz for 20 s, 1 busy and 1,000 idle threads (% CPU)" "$(core_share "$ours")" 100 "one core" 0.03

noise=$(figure lost_pct "$(on_target 0 3 sleep 3)")
ours=$(on_target 0 3 hstack -F 100 -d 3 -f report {}) peer=$(perf_cost 100 3)
row "100 Hz: the target's loss (% of its time)" "$(figure lost_pct "$ours")" "$(calculate "$noise + 1")" "noise, plus 1 point" 1
row "  CPU (ms)" "$(figure cpu_ms "$ours")" "$(figure cpu_ms "$peer")" "perf record + report" 1

ours=$(on_target 0 3 hstack -F 1000 -d 3 -f report {}) peer=$(perf_cost 1000 3)
idle_ms=$(calculate "($(figure wall_ms "$peer") - $(figure wall_ms "$ours")) * $noise / 100")
row "1 kHz for 3 s: the target's loss, noise included (ms)" "$(lost_ms "$ours")" "$(calculate "$(figure lost_ms "$peer") - $idle_ms")" "perf record" 1.1
row "  CPU (ms)" "$(figure cpu_ms "$ours")" "$(figure cpu_ms "$peer")" "perf record + report" 0.5

speeds=$(unwind-speed)
row "Unwinding a stack seen before (ns a frame)" "$(figure ours "$speeds")" 100 "precompiled tables" 1
row "  the same" "$(figure ours "$speeds")" "$(figure peer "$speeds")" "libunwind-ptrace" 1
