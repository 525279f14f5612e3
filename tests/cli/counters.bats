#!/usr/bin/env bats
# The table of threads and its counters, against work of known size, procfs and perf stat.
# shellcheck disable=SC2016,SC2154 # quoted scripts expand their own arguments; bats sets $stderr

load helpers
load perf_helpers

# of THREAD FILTER, total FILTER: figures from ./t.json.
of() {
    jq -r "[.threads[] | select(.name == \"$1\")][0] | $2" t.json
}

total() {
    jq -r ".total | $1" t.json
}

# close VALUE WANTED PERCENT
close() {
    within "$1" "$2" "$(awk "BEGIN { print $2 * $3 / 100 }")"
}

perf_count() {
    awk -F , -v event="$1" '$3 == event || $3 == event ":u" { print $1 }' perf.csv
}

has_pmu() {
    perf stat -x , -e instructions:u true 2>&1 | grep -q '^[0-9]'
}

# A command that sets the target to work once hstack has attached, and ends when the work has.
WORK=(sh -c 'kill -USR1 "$0"; until grep -q ^done target.out; do sleep 0.02; done')

# A command that lets a stopped process group run for a second. Whatever measures around it sees the same work.
RUN_A_SECOND=(sh -c 'kill -CONT "-$0"; sleep 1; kill -STOP "-$0"
    while ps -L -o state= -s "$0" | grep -q "[RSD]"; do sleep 0.01; done')

all_stopped() {
    ! pgrep --lightweight --session "$PID" --runstates R,S,D >/dev/null
}

stop_target() {
    kill -STOP -- "-$PID"
    eventually all_stopped
}

# procfs_figures: the nanoseconds on a CPU, minor faults and context switches of each thread of $PID, as JSON.
procfs_figures() {
    local task
    for task in "/proc/$PID/task/"*; do
        awk 'FILENAME ~ /schedstat$/ { cpu = $1; next } FILENAME ~ /stat$/ { faults = $10; next }
            /^Name:/ { name = $2 } /ctxt_switches:/ { switches += $2 }
            END { printf "{\"%s\": {\"cpu\": %s, \"faults\": %s, \"switches\": %d}}", name, cpu, faults, switches }' \
            "$task"/{schedstat,stat,status}
    done | jq -s add
}

# growth THREAD FIGURE: from ./before.json to ./after.json.
growth() {
    jq -s ".[1].$1.$2 - .[0].$1.$2" before.json after.json
}

@test "CPU and faults of each thread are those that the kernel counted, for any user" {
    skip_if_sanitized
    start "${ORDINARY_USER[@]}" "$(program duty)"
    stop_target
    procfs_figures >before.json
    local began=$EPOCHREALTIME
    hstack --threads -o outer.json "$PID" -- "${ORDINARY_USER[@]}" hstack --threads -o ordinary.json "$PID" -- \
        "${RUN_A_SECOND[@]}" "$PID"
    local elapsed
    elapsed=$(jq -n "$EPOCHREALTIME - $began")
    procfs_figures >after.json
    (($(growth busy60 cpu) > 10000000 && $(growth faulter faults) > 100))
    for result in outer ordinary; do
        cp $result.json t.json
        for thread in busy60 busy20 faulter sleeper; do
            within "$(of $thread .cpu_ns)" "$(growth $thread cpu)" 2000000
            within "$(of $thread .minor_faults)" "$(growth $thread faults)" 0
            [[ $(of $thread ".wall_ns >= 1e9 and .wall_ns <= $elapsed * 1e9") == true ]]
        done
        close "$(of busy60 .cpu_percent)" "$(of busy60 '100 * .cpu_ns / .wall_ns')" 10
        close "$(of faulter .faults_per_second)" "$(of faulter '1e9 * .minor_faults / .wall_ns')" 10
        [[ $(of sleeper '[.state, .verdict] | @csv') == '"T",' ]]
        [[ $(jq '[.threads[].cpu_ns] | . == (sort | reverse)' t.json) == true ]]
    done
}

@test "the table leads from the busy thread to its line, in one second unless told" {
    start "$(program counted)" kernel
    run -0 --separate-stderr hstack --threads "$PID"
    shows '^ +TID +THREAD +S +CPU% +USR +SYS +WAIT% +FAULTS/s +SWITCHES/s .*HOTTEST LINE'
    shows "^ +$PID +counted +R .* counted\.c:$(line_of counted spin)\b"
    shows ' in [1-9]\.[0-9] s'
}

@test "a thread that lives in system calls is said to be mostly in the kernel" {
    start "$(program counted)" kernel
    hstack --threads -o t.json "$PID" -- sh -c 'start=$(cut -d " " -f 1 "$0")
        until [ $(($(cut -d " " -f 1 "$0") - start)) -gt 300000000 ]; do sleep 0.05; done' "/proc/$PID/schedstat"
    awk '{ exit !($1 > $2 / 5) }' "/proc/$PID/schedstat" || skip "the machine is too busy to give the thread a CPU"
    shows '^mostly in the kernel' "$(of counted .verdict)"
}

@test "threads that share one CPU are said to be starved" {
    local cpu
    cpu=$(taskset -cp $$ | grep -oP ': \K[0-9]+')
    for _ in 1 2 3; do
        start taskset -c "$cpu" "$(program counted)" spin
    done
    hstack --threads -d 500ms -o t.json "$PID"
    [[ $(of counted .verdict) == 'starved of CPU' ]]
    [[ $(of counted '.queued_percent > 40 and .cpu_percent < 45') == true ]]
}

@test "a thread that runs out of quota is said to be throttled" {
    local group
    group=$(findmnt -nfo TARGET -t cgroup -O cpu || findmnt -nfo TARGET -t cgroup2)/hstack-test-$$
    start "$(program counted)" spin
    mkdir "$group" 2>/dev/null || skip "cannot make a cgroup"
    local has_quota=false status=0
    if { echo 3000 >"$group/cpu.cfs_quota_us" || echo 3000 >"$group/cpu.max"; } 2>/dev/null &&
        echo "$PID" >"$group/cgroup.procs"; then
        has_quota=true
        hstack --threads -d 700ms -o t.json "$PID" || status=$?
    fi
    teardown
    eventually rmdir "$group"
    $has_quota || skip "cannot set a CPU quota"
    [[ $status == 0 && $(of counted .verdict) == 'throttled by its cgroup' ]]
}

@test "threads count from the start of the run or from their birth, and keep their counts when they end" {
    needs_root
    needs_perf_events kernel
    start "$(program counted)" staged
    eventually all_asleep "$PID"
    procfs_figures >before.json
    hstack --threads -e page-faults,cs,task-clock -o t.json "$PID" -- \
        perf stat -x , -o perf.csv -e page-faults,cs -p "$PID" -- "${WORK[@]}" "$PID"
    procfs_figures >after.json
    local -A switches=([early]=$(growth early switches) [late]=$(awk '/^late/ { print $2 }' target.out))
    for thread in early late; do
        close "$(of $thread '.counts["page-faults"].value')" 10000 1
        close "$(of $thread .minor_faults)" 10000 1
        ((switches[$thread] >= 200))
        within "$(of $thread .counts.cs.value)" "${switches[$thread]}" 10
        within "$(of $thread '.voluntary_switches + .involuntary_switches')" "${switches[$thread]}" 10
    done
    [[ $(of late .state) == X && $(of early .state) == S && $(of early .ended) == false ]]
    close "$(total '.counts["page-faults"].value')" "$(perf_count page-faults)" 2
    within "$(total .counts.cs.value)" "$(perf_count cs)" 20
}

@test "an ordinary user gets real switches, marked faults, and a reason for what needs the kernel" {
    [[ $(</proc/sys/kernel/perf_event_paranoid) == 2 ]] || skip "needs kernel.perf_event_paranoid=2"
    needs_perf_events user user
    run -0 --separate-stderr "${ORDINARY_USER[@]}" hstack --threads -e cs,faults,migrations -- "$(program counted)" job
    shows ' cs +faults:u +migrations\b' "$stderr"
    shows ' counted +[XZ] .* (1[89][0-9]|[2-9][0-9]{2}|[0-9]{4}) +10[01][0-9]{2} +n/a\b' "$stderr"
    shows '^  migrations n/a: kernel.perf_event_paranoid is 2.* Run with sudo' "$stderr"
    shows 'leave out the kernel' "$stderr"
}

@test "a command's totals agree with perf stat, with children that no tick saw" {
    needs_perf_events kernel
    perf stat -x , -o perf.csv -e page-faults "$(program counted)" brood
    hstack --threads -i 1s -e page-faults -o t.json -- "$(program counted)" brood
    close "$(total '.counts["page-faults"].value')" "$(perf_count page-faults)" 2
    close "$(total .minor_faults)" "$(perf_count page-faults)" 2
    [[ $(total '.minor_faults > 20000') == true ]]
}

@test "a command counts from its exec" {
    needs_perf_events kernel
    perf stat -x , -o perf.csv -e page-faults true
    hstack --threads -e page-faults -o t.json -- true
    within "$(total '.counts["page-faults"].value')" "$(perf_count page-faults)" 8
    within "$(total .minor_faults)" "$(perf_count page-faults)" 8
}

@test "work before an exec is counted once" {
    needs_perf_events user
    local work='i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done' options
    for options in '-i 10ms' '--sample-on cpu-clock' '--sample-on cpu-clock --threads'; do
        # shellcheck disable=SC2086 # several options
        hstack $options -o t.json -- sh -c "$work; exec sh -c '$work; cat /proc/\$\$/schedstat'" >own.txt
        local own
        own=$(awk '{ print $1 / 1e6 }' own.txt)
        close "$(total '.cpu_ns / 1e6')" "$own" 15
        close "$(jq '[.threads[].cpu_ns] | add / 1e6' t.json)" "$own" 15
    done
}

@test "the CPU of a family agrees with perf stat, short-lived children included" {
    skip_if_sanitized
    needs_perf_events kernel
    start "$(program family)"
    stop_target
    hstack --threads --children -o t.json "$PID" -- \
        perf stat -x , -o perf.csv -e task-clock -p "$(pgrep -d , --session "$PID")" -- "${RUN_A_SECOND[@]}" "$PID"
    close "$(total '.cpu_ns / 1e6')" "$(perf_count task-clock)" 5
    (($(jq '.threads | length' t.json) > 4))
}

@test "tracepoints are counted and listed" {
    with_tracefs test -d /sys/kernel/tracing/events/syscalls 2>/dev/null || skip "cannot mount tracefs with syscalls"
    with_tracefs hstack --threads -e 'syscalls:*_getppid' -o t.json -- "$(program counted)" job
    [[ $(of counted '.counts["syscalls:sys_enter_getppid"].value') == 5000 ]]
    [[ $(total '.counts["syscalls:sys_exit_getppid"].value') == 5000 ]]
    run -0 with_tracefs hstack --list-events
    shows '^  syscalls:sys_enter_getppid$'
    run -2 with_tracefs hstack --threads -e syscalls:sys_enter_getpppid -- true
    shows 'Did you mean syscalls:sys_enter_getppid'
}

@test "a tracepoint that cannot be looked up reads n/a, with the way out" {
    needs_root
    run -0 "${ORDINARY_USER[@]}" hstack --threads -e kmem:mm_page_alloc -- true
    shows ' true +[XZ] .* n/a'
    shows '^  kmem:mm_page_alloc n/a: .*(mount -t tracefs|sudo)'
}

@test "without a PMU one line says why, and no hardware event reads 0" {
    ! has_pmu || skip "this machine has a PMU"
    run -0 hstack --threads -- true
    [[ $(grep -c 'n/a' <<<"$output") == 1 ]]
    shows '^  Hardware counters n/a: .'
    hstack --threads -e cycles,LLC-load-misses,r01c2,faults -o t.json -- true
    [[ $(total '.counts | [.cycles, .["LLC-load-misses"], .r01c2, .faults.value > 0] | @csv') == ,,,true ]]
}

# counters_opened ARGUMENT...: how many counters hstack opens on tasks other than itself.
counters_opened() {
    strace -f -o calls.txt -e trace=perf_event_open hstack "$@" >/dev/null 2>&1 || return
    grep 'read_format=PERF_FORMAT_TOTAL_TIME_ENABLED' calls.txt | grep -cE '\}, [1-9][0-9]*, -1, ' || true
}

@test "no counter is opened on the target unless the view shows it, or -e names it" {
    skip_if_sanitized
    needs_perf_events user
    start "$(program counted)" spin
    [[ $(counters_opened -n 2 --children -f folded "$PID") == 0 ]]
    [[ $(counters_opened -n 2 --children --tree "$PID") == 0 ]]
    [[ $(counters_opened -o t.folded -- true) == 0 ]]
    has_pmu || [[ $(counters_opened -n 2 --children "$PID") == 0 && $(counters_opened -- true) == 0 ]]
    [[ $(counters_opened -n 2 -e faults -f folded "$PID") == 1 ]]
    (($(counters_opened --threads -- true) > 0))
}

@test "with a PMU, instructions agree with perf stat" {
    has_pmu || skip "this machine has no PMU"
    local loop=(awk 'BEGIN { for (i = 0; i < 5e6; i++) sum += i }')
    perf stat -x , -o perf.csv -e instructions:u "${loop[@]}"
    hstack --threads -e instructions:u,cycles:u -o t.json -- "${loop[@]}"
    close "$(total '.counts["instructions:u"].value')" "$(perf_count instructions)" 5
    [[ $(total '.ipc > 0') == true ]]
}

@test "more threads than descriptors are all counted, or read n/a with the way out" {
    needs_perf_events kernel
    start "$(program counted)" crowd 1000
    prlimit --nofile=400:400 hstack --threads -e page-faults,page-faults:u -o t.json "$PID" -- "${WORK[@]}" "$PID"
    crowd() {
        jq "[.threads[] | select(.name == \"crowd\") | .counts | select($1)] | length" t.json
    }
    [[ $(crowd '.["page-faults"].value >= 20') == 1000 ]]
    [[ $(crowd '.["page-faults:u"] | . == null or .partial or .value >= 20') == 1000 ]]
    (($(crowd '.["page-faults:u"].value >= 20') > 10))
    shows 'ulimit' "$(jq -r '.events[1].gap' t.json)"
    [[ $(total '.counts["page-faults:u"].partial') == true ]]
}

@test "an unknown event gets the nearest names, and the command is not run" {
    run -2 --separate-stderr hstack --threads -e cache-mises -- touch ran
    [[ $stderr == 'hstack: '*'unknown event "cache-mises". Did you mean cache-misses'* && ! -e ran ]]
}

@test "every listed event can be counted" {
    local names
    names=$("${ORDINARY_USER[@]}" hstack --list-events -f json |
        jq -r '[.events[] | select(.family == "software") | .name] | join(",")')
    shows 'page-faults' "$names"
    "${ORDINARY_USER[@]}" hstack --threads -e "$names" -o t.json -- true
    [[ $(total '[.counts[] | select(. == null)] | length') == 0 ]]
}

@test "--list-events says when nothing matches, and --sample-on refuses a list" {
    run -1 hstack --list-events -e nonesuch
    shows 'no event that works here matches nonesuch'
    run -2 hstack --sample-on faults,cs -- true
    shows 'takes one event'
}

@test "-I gives one JSON object a line, whose figures add up to the whole" {
    start "$(program counted)" staged
    hstack --threads -I 100ms -e faults -f json -o lines.json "$PID" -- "${WORK[@]}" "$PID"
    [[ $(jq -s length lines.json) == $(wc -l <lines.json) ]]
    (($(wc -l <lines.json) > 1))
    close "$(jq -s '[.[].threads[] | select(.name == "early") | .counts.faults.value] | add' lines.json)" 10000 1
    close "$(jq -s '[.[].total.minor_faults] | add' lines.json)" 20000 1
}

@test "-I writes each table as its interval ends, until it is interrupted" {
    start "$(program counted)" spin
    spawn env --default-signal=INT hstack --threads -I 50ms "$PID"
    has_tables() {
        (($(grep -c 'TID  THREAD' target.out) >= 3))
    }
    eventually has_tables
    kill -INT "$PID"
    wait "$PID"
    shows '^[0-9:]{8}  [0-9]+\.[0-9]{3} s$' "$(<target.out)"
}

@test "-r gives each counter's mean and spread, and leaves the command its output" {
    run -0 --separate-stderr hstack --threads -r 3 -- echo hello
    [[ $output == $'hello\nhello\nhello' ]]
    shows '^echo hello: 3 runs$' "$stderr"
    shows '^  minor faults +[0-9.]+ +±[0-9.]+% ' "$stderr"

    # The first run does one job, and the second does two.
    hstack --threads -r 2 -e faults -o t.json -- sh -c '"$0" job; [ ! -e once ] || "$0" job; : >once' \
        "$(program counted)"
    close "$(jq .counts.faults.mean t.json)" 15000 3
    close "$(jq .counts.faults.stddev t.json)" 7071 3
}

@test "-r ends at an interrupt, and leaves the run that was cut short out of the means" {
    spawn hstack --threads -r 9 -- sh -c '[ ! -e once ] || { echo ready; exec sleep 100; }; : >once'
    eventually grep -q '^ready' target.out
    kill -TERM "$PID"
    wait "$PID" && fail "it ended as if all runs were done"
    shows ': 1 run$' "$(<target.out)"
}

@test "-r passes on a command's failure, and stops if it cannot start" {
    run -3 hstack --threads -r 2 -- sh -c 'exit 3'
    shows '2 runs, of which 2 failed'
    run -127 hstack --threads -r 5 -- ./missing
    [[ ${#lines[@]} == 1 ]]
}
