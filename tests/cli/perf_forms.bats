#!/usr/bin/env bats
# A perf.data that is packed, has an empty event, has context switches, or has short copies of the stack.
# shellcheck disable=SC2154 # bats sets $stderr

load helpers
load perf_helpers
load saved/helpers

RECORD=(perf record -q -N --no-bpf-event -m 512)

setup() {
    enter_own_folder
    needs_perf_events kernel
}

@test "the first event with samples is shown, from a file, a pipe and a packed file" {
    events=(-e alignment-faults:u -e page-faults:u -c 1 --call-graph 'dwarf,512')
    "${RECORD[@]}" "${events[@]}" "$(program faults)"
    equals "$(hstack -f folded perf.data | weight ';often$')" 300
    gzip -1 perf.data
    equals "$(hstack -f folded perf.data.gz | weight ';often$')" 300
    equals "$("${RECORD[@]}" -o - "${events[@]}" "$(program faults)" | zstd | hstack -f folded - | weight ';often$')" 300
    run -1 hstack -e alignment-faults perf.data.gz
    shows "no samples of alignment-faults"
}

@test "the report names dwarf,SIZE where the copy cuts stacks" {
    "${RECORD[@]}" -e page-faults:u -c 1 --call-graph dwarf,8 "$(program faults)"
    shows "% of the stacks are cut at the 8 bytes.*dwarf,SIZE" "$(hstack perf.data | xargs -d '\n' | tr -s ' ')"
    "${RECORD[@]}" -e page-faults:u -c 1 --call-graph dwarf,32768 "$(program faults)"
    lacks "dwarf,SIZE" "$(hstack perf.data)"
}

# waits_as_measured FILE: each wait is no shorter than was asked for, and no longer than the program measured.
waits_as_measured() {
    local long short
    read -r long short <measured
    hstack -f folded --off-cpu "$1" >waits
    local got_long got_short
    got_long=$(weight long_sleep waits) got_short=$(weight short_naps waits)
    ((got_long > 50000000 && got_long <= long + long / 100 && got_short > 0 && got_short <= short + short / 100)) ||
        fail "$got_long and $got_short, beside $long and $short"
}

@test "context switches give waiting time to --off-cpu and to a time axis, and leave other views alone" {
    "${RECORD[@]}" -e context-switches/period=1/ -e cpu-clock --switch-events --call-graph dwarf,1024 \
        "$(program naps)" >measured
    waits_as_measured perf.data
    shows "^ +[0-9.]+ m?s .* long_sleep " "$(hstack --off-cpu perf.data)"
    hstack perf.data -o run.hstack
    waits_as_measured run.hstack
    equals "$(hstack -f folded --on-cpu run.hstack)" "$(hstack -f folded -e cpu-clock perf.data)"
    hstack perf.data -f speedscope | jq -e '.profiles[0] | (.weights | max) > 5e7'
    run -0 --separate-stderr hstack -f folded perf.data
    equals "$(weight . <<<"$output")" "$(perf script -G -F event | grep -c context-switches)"
    shows "context switches: --off-cpu" "$stderr"
    "$ROOT/tests/cli/saved/damage.py" perf.data 8 --off-cpu
}

@test "sched_switch gives waits too, and says so where the file lacks their ends" {
    needs_root
    with_tracefs test -d /sys/kernel/tracing/events/sched/sched_switch || skip "no tracefs"
    with_tracefs "${RECORD[@]}" -e sched:sched_switch --switch-events --call-graph dwarf,1024 "$(program naps)" >measured
    waits_as_measured perf.data
    with_tracefs "${RECORD[@]}" -e sched:sched_switch "$(program naps)" >measured
    run -1 hstack --off-cpu -f folded perf.data
    shows "--switch-events"
}
