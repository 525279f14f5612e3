#!/usr/bin/env bats
# Sampling by time: how many snapshots, by which method, and how a run ends. shares.bats has their shares.

load helpers

@test "-n gives each thread exactly that many snapshots, with any rights and by either method" {
    start_as user "$(program duty)"
    for rights in "${ALL_RIGHTS[@]}"; do
        for method in auto ptrace; do
            run -0 --separate-stderr as_rights "$rights" hstack -n 40 -i 2ms --method "$method" "$PID"
            [[ $(grep ^Thread <<<"$output" | sort | uniq -c | awk '$1 == 40' | wc -l) == 5 ]]
            # In so short a run, a thread that is catching up may have no sleep long enough for a tick to see.
            lacks incomplete: "$(grep -v 'woke before its stack' <<<"$output")"
        done
    done
}

@test "where a timer is allowed, user code is sampled without a stop" {
    for rights in "${ALL_RIGHTS[@]}"; do
        [[ $rights != ptrace ]] || continue
        needs_perf_events user "$rights"
        start_as "$rights" "$(program lockstep)"
        run -0 as_rights "$rights" hstack -n 50 -i 2ms -f json "$PID"
        jq -e '.run.timer_reads > 0 and .run.ptrace_reads == 0' <<<"$output"
        kill "$PID"
    done
}

@test "--method ptrace uses no timer, and --method timer no stop" {
    needs_perf_events user
    start "$(program split)"
    hstack -n 100 -i 2ms --method ptrace -f json "$PID" | jq -e '.run.timer_reads == 0 and .run.ptrace_reads > 0'
    start "$(program syscall_mix)"
    hstack -n 100 -i 2ms --method timer -f json "$PID" | jq -e '.run.timer_reads > 0 and .run.ptrace_reads == 0'
    run -1 as_rights ptrace hstack -n 5 --method timer "$PID"
    shows 'the kernel refuses perf events'
}

@test "a command's short-lived children are profiled, or their time is shown as unsampled" {
    cp "$ROOT/tests/programs/word_count.c" .
    printf '%s\n' 'for i in 1 2 3 4 5 6 7 8; do gcc -O2 -D_GNU_SOURCE -c word_count.c -o /dev/null; done' times >job.sh
    for rights in "${ALL_RIGHTS[@]}"; do
        stolen=$(stolen_ms)
        run -0 --separate-stderr as_rights "$rights" hstack -F 1000 -o run.hstack -- bash job.sh
        stolen=$(($(stolen_ms) - stolen))
        cpu_ms=$(tail -n 1 <<<"$output" | awk -F '[ms ]' '{ print 1000 * ($2 + $5) }')
        run -0 hstack --on-cpu -f folded run.hstack
        within "$(count_of .)" "$cpu_ms" "$((${cpu_ms%.*} / 5 + 20 + stolen))"
        ! has_perf_events user "$rights" || within "$(share_of 'toplev::main')" 75 25
        rm run.hstack
    done
}

@test "a pipe gets stacks, and standard error the report, which -q drops" {
    start "$(program split)"
    run -0 --separate-stderr hstack -n 20 -i 2ms "$PID"
    shows '^Thread 1 '
    lacks 'Hot lines'
    shows 'Method: ' "$stderr"
    run -0 --separate-stderr hstack -q -F 500 -d 0.05 "$PID"
    shows '^Thread 1 '
    [[ -z $stderr ]]
}

@test "a terminal gets progress and then the report" {
    start "$(program split)"
    run -0 script -qec "hstack -n 60 -i 10ms $PID" /dev/null </dev/null
    shows 'sampling, [0-9]+ of 60 snapshots'
    shows 'Hot lines'
    lacks '^Thread '
}

sampler_has_output() {
    [[ $(grep -c "${1:-^Thread}" out) -ge 10 ]]
}

@test "Ctrl-C prints what was gathered" {
    start "$(program split)"
    hstack -i 2ms "$PID" >out 2>report &
    eventually sampler_has_output
    kill -INT $!
    wait $!
    shows 'split \(pid [0-9]+\): [0-9]+ snapshots' "$(cat report)"
}

@test "a target that ends during the run still gives its result" {
    start "$(program split)"
    hstack -i 2ms "$PID" >out 2>report &
    eventually sampler_has_output heavy
    kill -KILL "$PID"
    wait $!
    shows "heavy +split\.c:$(line_of split HEAVY)" "$(cat report)"
}

@test "a zombie thread or process has ended, though the kernel gives its files in /proc to root" {
    local signal sampler
    for rights in "${ALL_RIGHTS[@]}"; do
        for signal in KILL USR1; do
            start_as "$rights" "$(program unreaped)"
            eventually all_asleep "$PID"
            : >out
            "${AS_PROFILER[@]}" hstack -i 2ms "$PID" >>out 2>report &
            sampler=$!
            eventually sampler_has_output
            kill "-$signal" "$PID"
            eventually grep -q zombie "/proc/$PID/status"
            if [[ $signal == USR1 ]]; then
                : >out
                eventually sampler_has_output sleep_forever
                kill -KILL "$PID"
            fi
            wait "$sampler" || fail "$rights, $signal:" "$(cat report)"
            lacks 'cannot read|may not' "$(cat report)"
        done
    done
}

@test "a command that ends at once is no failure" {
    for rights in "${ALL_RIGHTS[@]}"; do
        for _ in {1..10}; do
            run -0 as_rights "$rights" hstack -- true
            lacks 'cannot read|may not'
        done
    done
}

@test "ticks that a suspended hstack missed are counted, and their time is kept" {
    start "$(program split)"
    hstack -i 2ms "$PID" >out 2>report &
    eventually sampler_has_output
    kill -STOP $!
    # Time has to pass: this is the run that the first one misses.
    hstack -q -d 0.2 "$PID" >/dev/null
    kill -CONT $!
    size=$(wc -c <out)
    eventually bash -c "(( \$(wc -c <out) > $size + 20000 ))"
    kill -INT $!
    wait $!
    (($(grep -oP '\d+(?= missed)' report) >= 90))
    read -r snapshots milliseconds < <(sed -nE 's/.*: ([0-9]+) snapshots in ([0-9.]+) (m?s).*/\1 \2 \3/p' report |
        awk '{ print $1, $2 * ($3 == "s" ? 1000 : 1) }')
    within "$((2 * snapshots))" "$milliseconds" 51
    [[ $(grep -c '^Thread 1 ' out) == "$snapshots" ]]
}

@test "one thread that stirs among hundreds of idle ones is seen to move" {
    start "$(program idle_pool)" 200
    eventually all_asleep "$PID"
    hstack -q -i 5ms "$PID" >out &
    eventually sampler_has_output ' in main '
    kill -USR1 "$PID"
    eventually grep -q ' in retire ' out
    kill -INT $!
    wait $!
}

@test "more threads than descriptors are all sampled" {
    start "$(program idle_pool)" 200
    run -0 prlimit --nofile=64:64 hstack -n 3 -f folded "$PID"
    [[ $(count_of .) == 603 ]]
}

@test "a library that takes another's address never gets its names" {
    gcc -O2 -g -shared -fPIC -DPLUGIN=spin_red "$ROOT/tests/programs/changing_code.c" -o red.so
    gcc -O2 -g -shared -fPIC -DPLUGIN=spin_tan "$ROOT/tests/programs/changing_code.c" -o tan.so
    start "$(program changing_code)"
    for method in auto ptrace; do
        run -0 --separate-stderr hstack -f folded -n 300 -i 1ms --method "$method" "$PID"
        shows 'run_red;.*spin_red'
        shows 'run_tan;.*spin_tan'
        lacks 'run_red;.*spin_tan|run_tan;.*spin_red'
    done
}

@test "an exec during the run is followed, though the addresses stay the same" {
    start setarch -R "$(program changing_code -O2 -g -no-pie)" "$(program lockstep -O2 -g -no-pie)"
    hstack -q -i 2ms "$PID" >out &
    eventually sampler_has_output before_exec
    kill -USR1 "$PID"
    eventually sampler_has_output other_work
    kill -INT $!
    wait $!
    lacks 'changing_code\.c' "$(sed -n '/other_work/,$p' out)"
}
