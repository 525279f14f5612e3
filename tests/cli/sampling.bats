#!/usr/bin/env bats
# Sampling by time: how many snapshots, how true their shares, and how a run ends.

load helpers

# sample_as WHO OPTION...: the folded stacks of $PID on the CPU. The user `plain` gets no timer, where
# perf_event_paranoid is 2.
sample_as() {
    local as=(env)
    [[ $1 == root ]] || as=("${ORDINARY_USER[@]}")
    shift
    run -0 --separate-stderr "${as[@]}" hstack -f folded "$@" "$PID"
}

needs_timer() {
    hstack -n 5 -i 1ms -f json "$PID" | jq -e '.run.timer_reads > 0' >/dev/null || skip "the timer may not see the kernel here"
}

# Chance alone would leave 2,000 samples 3 points off once in 150 runs.
SAMPLES=(-n 5000 -i 400us)

check_split() {
    output=$(grep main <<<"$output")
    within "$(share_of heavy)" 60 "$1"
    within "$(share_of medium)" 30 "$1"
    within "$(share_of light)" 10 "$1"
}

@test "-n gives each thread exactly that many snapshots, by either method and for either user" {
    start "${ORDINARY_USER[@]}" "$(program duty)"
    for how in "root auto" "root ptrace" "plain auto"; do
        run -0 --separate-stderr hstack -n 40 -i 2ms --method "${how#* }" "$PID"
        [[ $how == root* ]] || run -0 --separate-stderr "${ORDINARY_USER[@]}" hstack -n 40 -i 2ms "$PID"
        [[ $(grep ^Thread <<<"$output" | sort | uniq -c | awk '$1 == 40' | wc -l) == 5 ]]
        lacks incomplete
    done
}

@test "the timer finds split's shares within 3 points" {
    may_be_unlucky
    skip_if_sanitized
    start "$(program split)"
    needs_timer
    sample_as root "${SAMPLES[@]}"
    check_split 3
}

@test "ptrace finds split's shares for an ordinary user" {
    may_be_unlucky
    skip_if_sanitized
    start "${ORDINARY_USER[@]}" "$(program split)"
    sample_as plain -n 2000 -i 400us --method ptrace
    check_split 10
}

@test "time in system calls is perf's, within 3 points by the timer and 10 by ptrace" {
    may_be_unlucky
    skip_if_sanitized
    start "${ORDINARY_USER[@]}" "$(program syscall_mix)"
    needs_timer
    perf record -q -e cpu-clock -F 4001 -p "$PID" -o perf.data -- sleep 2
    truth=$(perf report -i perf.data --stdio --sort symbol 2>/dev/null | awk '$3 == "compute" { print 100 - $1 }')
    sample_as root --on-cpu "${SAMPLES[@]}"
    within "$(share_of call_kernel)" "$truth" 3
    sample_as plain --on-cpu -n 2000 -i 500us --method ptrace
    within "$(share_of call_kernel)" "$truth" 10
}

@test "a program whose period is the interval cannot keep step with the sampler" {
    may_be_unlucky
    skip_if_sanitized
    start "$(program lockstep)"
    sample_as root -n 300 -i 10ms
    within "$(share_of tick_work)" 20 12
}

@test "the parts of a short burst of work get their shares, whichever comes first after waking" {
    may_be_unlucky
    skip_if_sanitized
    start "$(program bursts)"
    needs_timer
    sample_as root -n 3000 -i 1ms
    output=$(grep _part <<<"$output")
    for part in first second third; do
        within "$(share_of "${part}_part")" 33 14
    done
}

@test "threads that share a CPU are runnable for half of their snapshots" {
    may_be_unlucky
    cpu=$(taskset -pc $$ | grep -oE '[0-9]+$')
    start taskset -c "$cpu" "$(program lockstep)"
    start taskset -c "$cpu" "$(program syscall_mix)"
    for method in auto ptrace; do
        sample_as root -n 150 -i 5ms --off-cpu --method "$method"
        within "$(count_of .)" 90 59
    done
}

@test "a pipe gets stacks, and standard error the report, which -q drops" {
    start "$(program split)"
    run -0 --separate-stderr hstack -n 20 -i 2ms "$PID"
    shows '^Thread 1 ' && lacks 'Hot lines'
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

@test "ticks that a suspended hstack missed are counted, and not made up" {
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
        sample_as root -n 300 -i 1ms --method "$method"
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
