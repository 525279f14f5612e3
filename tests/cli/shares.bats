#!/usr/bin/env bats
# Each function's samples against the CPU time that tests/programs/workload.c measured in the same seconds.
# shellcheck disable=SC2030,SC2031 # a helper runs in the subshell of its test

load helpers

RUN_SECONDS=2

# The points of the elapsed time that a function may be off by, beyond chance. They cover the interrupt that
# takes a sample, the way into and out of a stop, and an idle CPU's wake-up, which the scheduler counts as run time.
declare -gA BIAS=([root]=3 [user]=3 [ptrace]=5)

# sample_workload RIGHTS OPTION...: runs hstack on $PID, while the workload's times go to ./measured.
sample_workload() {
    local stolen
    stolen=$(stolen_ms)
    "${AS_OWNER[@]}" "$(program workload)" measure $((RUN_SECONDS * 1000)) 3>&- &
    local measuring=$!
    run -0 --separate-stderr as_rights "$1" hstack -q -d "$RUN_SECONDS" "${@:2}" "$PID"
    wait "$measuring"
    echo "stolen $((($(stolen_ms) - stolen) * 1000))" >>measured
}

end_workload() {
    kill -TERM -- "-$PID"
    wait "$PID" || true
}

# compare_samples SLOTS BIAS MAY_BE_UNSAMPLED ONE_THREAD: holds the folded $output against ./measured.
#
# Four standard deviations are allowed. One thread has one sample in each slot, so its counts are binomial. For
# several, the variance of a count is at most its mean. Unsampled time never explains too many samples anywhere.
compare_samples() {
    awk -v slots="$1" -v bias="$2" -v may_be_unsampled="$3" -v one_thread="$4" '
        function check(name, count, wanted, excused,    variance, margin, holds) {
            variance = wanted * (1 - one_thread * wanted / slots)
            margin = 4 * sqrt(variance > 0 ? variance : 0) + bias / 100 * (cpu > slots ? cpu : slots) + stolen
            holds = count <= wanted + margin && count + excused >= wanted - margin
            printf "%-12s %5d, wanted %5d within %3d%s\n", name, count, wanted, margin, holds ? "" : "  WRONG"
            failed += !holds
        }
        FILENAME == "measured" {
            if ($1 == "elapsed") scale = slots / $2
            else if ($1 == "cpu") cpu = $2 * scale
            else if ($1 == "stolen") stolen = $2 * scale
            else if ($1 != "replies") { wanted[$1] = $2 * scale; functions++ }
            next
        }
        { all += $NF }
        /\[unsampled\]/ { unsampled += $NF; next }
        # The scheduler does no work of the function that it preempted.
        !/;__schedule[;_ ]/ { for (name in wanted) if ($0 ~ ";" name "[; ]") count[name] += $NF }
        END {
            other = all - unsampled
            other_wanted = cpu
            for (name in wanted) {
                check(name, count[name], wanted[name], may_be_unsampled * unsampled)
                other -= count[name]
                other_wanted -= wanted[name]
            }
            check("other code", other, other_wanted, unsampled)
            check("on CPU", all, cpu, 0)
            print "unsampled", unsampled + 0
            exit failed || !functions
        }' measured - <<<"$output"
}

# Since 6.12 a task can ask for a short time slice, and so take a CPU at once.
can_preempt_promptly() {
    printf '%s\n' 6.12 "$(uname -r)" | sort -C -V
}

# may_be_unsampled RIGHTS long|medium|brief: by the length of the workload's stretches on a CPU. A timer must
# place all of the time.
may_be_unsampled() {
    ! has_perf_events user "$1" || return
    [[ $2 == brief ]] || { [[ $2 == medium ]] && ! can_preempt_promptly; }
}

# has_true_shares HZ long|medium|brief WORKLOAD...: with each set of rights.
has_true_shares() {
    skip_if_sanitized
    local hz=$1 rights excuse one_thread=0 options=() wrong=()
    [[ $3 != processes ]] || options=(--children)
    [[ ! $3 =~ split|lockstep|calls|requests ]] || one_thread=1
    for rights in "${ALL_RIGHTS[@]}"; do
        use_rights "$rights"
        start "${POLICY[@]}" "${AS_OWNER[@]}" "$(program workload)" "${@:3}"
        sample_workload "$rights" -F "$hz" --on-cpu -f folded "${options[@]}"
        end_workload
        may_be_unsampled "$rights" "$2" && excuse=1 || excuse=0
        echo "$rights:"
        compare_samples $((hz * RUN_SECONDS)) "${BIAS[$rights]}" "$excuse" "$one_thread" || wrong+=("$rights")
    done
    unset output
    ((${#wrong[@]} == 0)) || fail "wrong shares with the rights of: ${wrong[*]}"
}

@test "three functions of one busy thread get their shares" {
    has_true_shares 1000 long split
}

@test "work whose period is the interval cannot keep step with the sampler" {
    has_true_shares 500 long lockstep 2000
}

@test "short system calls between short computations get their share" {
    has_true_shares 1000 long calls
}

@test "jobs of 500 us in a pool of 100 threads get their share" {
    has_true_shares 500 medium pool 100 500
}

@test "jobs of 100 us in a pool of 16 threads get their share" {
    has_true_shares 1000 brief pool 16 100
}

@test "the three steps of a 20 us request get their shares" {
    has_true_shares 1000 brief requests 20
}

@test "threads that live for 2 ms get their share, also at 100 Hz" {
    has_true_shares 1000 brief threads 2000
    has_true_shares 100 brief threads 2000
}

@test "processes that live for 2 ms get their share" {
    has_true_shares 1000 brief processes 2000
}

@test "more busy threads than CPUs are sampled in their work, not in the scheduler" {
    has_true_shares 500 medium crowd $((4 * $(nproc)))
}

@test "a SCHED_FIFO thread gets its shares" {
    chrt --fifo 1 true || skip "real-time policies are forbidden here"
    (($(nproc) > 1)) || skip "it would take the only CPU"
    local POLICY=(chrt --fifo 1)
    has_true_shares 500 long split
}

# thread_times: for each thread in the JSON $output, its slots running, runnable and waiting, and then the slots
# that the scheduler has counted for the first two.
thread_times() {
    jq -r '.run.interval_ns as $interval | .stacks as $stacks | .threads[] | .tid as $tid
        | [("running", "runnable", "waiting") as $state
            | [$stacks[] | select(.state == $state).threads[] | select(.tid == $tid).count] | add // 0]
        + [.cpu_ns / $interval, .queued_ns / $interval] | @tsv' <<<"$output"
}

# accounts_for_all_time THREADS WORKLOAD...: the workload shares one CPU, so that its threads also wait for that.
accounts_for_all_time() {
    skip_if_sanitized
    local rights cpu running runnable waiting on_cpu queued stolen slots=500
    cpu=$(taskset -pc $$ | grep -oE '[0-9]+$')
    for rights in "${ALL_RIGHTS[@]}"; do
        start_as "$rights" taskset -c "$cpu" "$(program workload)" "${@:2}"
        stolen=$(stolen_ms)
        run -0 --separate-stderr as_rights "$rights" hstack -q -d 1 -F "$slots" -f json "$PID"
        stolen=$((($(stolen_ms) - stolen) * slots / 1000))
        end_workload
        thread_times >by_thread
        unset output
        echo "$rights:" && cat by_thread
        [[ $(wc -l <by_thread) == "$1" ]]
        while read -r running runnable waiting on_cpu queued; do
            within $((running + runnable + waiting)) "$slots" 1
            # Four standard deviations, at the most, of a count of 500 slots.
            within "$running" "$on_cpu" $((45 + stolen))
            within "$runnable" "$queued" $((45 + stolen))
        done <by_thread
    done
}

@test "each busy thread's running and runnable time add up to the time that passed, as in the thread table" {
    accounts_for_all_time 4 crowd 3
}

@test "each pool thread's three times add up to the time that passed, as in the thread table" {
    accounts_for_all_time 3 pool 2 500
}

# The workload outlives hstack's time limit, so a run that lasts as long as its target fails.
# The kernel counts a wait for a CPU only once it is over, so the table is held to the threads' mean.
ends_on_busy_threads() {
    skip_if_sanitized
    local rights
    for rights in "${ALL_RIGHTS[@]}"; do
        start_as "$rights" "$(program workload)" crowd 100
        run -0 --separate-stderr as_rights "$rights" timeout -s KILL 20 "$@" -f json "$PID"
        end_workload
        jq -c '(.threads | map(select(.tid != .pid))) as $workers | {threads: ($workers | map(select(.snapshots > 0)) | length),
            busy: ($workers | map(.queued_percent + .cpu_percent) | add / length > 50),
            states: ([.stacks[] | select(any(.threads[]; .tid != .pid)).state] | unique)}' <<<"$output" >summary
        unset output
        shows '^\{"threads":100,"busy":true,"states":\["runnable","running"\]\}$' "$(cat summary)"
    done
}

@test "-d ends a run on 100 busy threads, and none of them is called idle" {
    ends_on_busy_threads hstack -d 0.5
}

@test "SIGINT ends a run on 100 busy threads, and none of them is called idle" {
    ends_on_busy_threads timeout --foreground --preserve-status -s INT 1 hstack -i 10ms
}

@test "SIGTERM ends a run on 100 busy threads, and none of them is called idle" {
    ends_on_busy_threads timeout --foreground --preserve-status -s TERM 1 hstack -i 10ms
}
