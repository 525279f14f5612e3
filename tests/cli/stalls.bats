#!/usr/bin/env bats
# Stalls in the report, parts of a saved run, and the flight recorder of --when.
# shellcheck disable=SC2016,SC2154 # jq expands its own variables, and bats sets $stderr

load helpers

SAVED=$BATS_TEST_DIRNAME/../recording/stalls.hstack

# watch OPTION...: starts hstack, waits until it samples, and sets $WATCH. $PID stays the target's.
watch() {
    rm -f watch.out
    setsid "${AS_PROFILER[@]}" hstack "$@" >watch.out 2>&1 </dev/null 3>&- &
    WATCH=$!
    TARGETS+=("$WATCH")
    eventually grep -qs watching watch.out
}

sleeps_of() {
    awk '/^voluntary_ctxt/ { print $2 }' "/proc/$1/status"
}

has_slept() {
    (($(sleeps_of "$1") >= $2))
}

# stall_until SIGNAL COMMAND...: makes $PID stall, after many short jobs each time, until the command succeeds.
# On an overloaded machine, hstack may be too late to prove one.
stall_until() {
    local deadline=$((SECONDS + 60))
    until "${@:2}"; do
        ((SECONDS < deadline)) || fail "never came true: ${*:2}" "$(cat watch.out)" || return
        eventually has_slept "$PID" $(($(sleeps_of "$PID") + 60))
        kill "-$1" "$PID"
        eventually has_slept "$PID" $(($(sleeps_of "$PID") + 30))
    done
}

has_ended() {
    ! kill -0 "$1" 2>/dev/null
}

@test "the report lists the longest stalls, and --stalls all, with their times, lines and lock owners" {
    TZ=UTC run -0 hstack "$SAVED"
    shows '^Stalls'
    TZ=UTC run -0 hstack --stalls "$SAVED"
    lacks 'Hot lines'
    shows '^  [0-9:]{8}\.[0-9]{2} +(29|30|31)[05] ms +[0-9]+ "stalling" +compact +stalling.c:[0-9]+ +running$'
    shows '(29|30|31)[05] ms .* look_up .* waiting in clock_nanosleep$'
    shows '(29|30|31)[05] ms .* update .* waiting for mutex table_lock, held by'
    shows 'its owner was in save_table'
    run -0 hstack -f json "$SAVED"
    [[ $(jq -r '[.stalls[] | .kind + " " + .function + " " + .state] | join(", ")' <<<"$output") == \
        'stall compact running, stall look_up waiting, stall update waiting' ]]
}

@test "--from and --to choose the same part by either kind of time, in every format" {
    local start clock format
    read -r start clock < <(hstack -f json "$SAVED" | jq -r '.stalls[1] | "\(.start_ns / 1e6) \(.started_at_ms)"')
    local part=(--from "$((start + 50))ms" --to "$((start + 250))ms")
    run -0 hstack "${part[@]}" -f folded "$SAVED"
    [[ $(count_of look_up) == 20 && $(count_of .) == 40 ]]
    local wanted=$output
    at() { TZ=Asia/Kolkata date -d "@$(($1 / 1000)).$(printf %03d $(($1 % 1000)))" +%T.%3N; }
    TZ=Asia/Kolkata run -0 hstack --from "$(at $((clock + 45)))" --to "$(at $((clock + 245)))" -f folded "$SAVED"
    [[ $output == "$wanted" ]]

    hstack "${part[@]}" -o part.hstack "$SAVED"
    [[ $(hstack -f folded part.hstack) == "$wanted" ]]
    for format in stacks report json html svg speedscope perf-script; do
        hstack "${part[@]}" -f "$format" "$SAVED" >part.out
        grep -q look_up part.out
        run ! grep -qw compact <(grep -v '"lines"' part.out)
    done
    run -0 hstack "${part[@]}" --stalls -f json "$SAVED"
    [[ $(jq -c '[.stalls[] | .function, .start_ns]' <<<"$output") == '["look_up",-50000000]' ]]
}

@test "-I cuts a file into tables whose snapshots add up to the whole" {
    skip_if_sanitized
    run -0 hstack -I 250ms -f json "$SAVED"
    [[ $(jq -s '[.[].threads[].snapshots] | add' <<<"$output") == $(hstack -f json "$SAVED" | jq .run.count) ]]
    jq -es 'map(.total.cpu_percent) | max > 50 and min < 30' <<<"$output"
    run -0 hstack -I 100ms -n 2 --from 1 "$SAVED"
    [[ $(grep -o ' [0-9.]* s$' <<<"$output" | tr -d '\n') == ' 1.100 s 1.200 s' ]]
}

@test "a range or a condition that cannot apply is refused at once, with the way out" {
    skip_if_sanitized
    refused() { run -2 hstack "${@:2}" && shows "$1"; }
    refused 'leave nothing of .* which lasts .* s, from [0-9:.]+ to' --from 1m "$SAVED"
    refused 'leave nothing' --from 1 --to 0.5 "$SAVED"
    refused 'such as 23:14:19.5' --from 24:00 "$SAVED"
    refused 'Record first' --from 1 $$
    refused 'unknown condition .*--when stall:200ms' --when 'cpu>80' $$
    refused 'as in --when stall:200ms' --when stall:200 $$
    refused 'as in --when cpu:80' --when cpu $$
    refused 'unknown condition' --when deadlock:1s $$
    refused '100% at most. Try --when cpu:80' --when cpu:150 -t $$
    refused 'give -i 2500us' --when stall:20ms -i 10ms $$
    refused 'For a file, use --stalls' --when deadlock "$SAVED"
    refused '--before needs a condition' --before 1s $$
    refused '--captures 3' --when deadlock -n 3 $$
    run -1 hstack --when deadlock -o missing/x.hstack $$
    shows 'cannot write missing/x.hstack'
}

@test "a stall sets off a capture, which leads with it and replaces no earlier file" {
    start_as user "$(program stalling)"
    echo earlier >stall.hstack
    watch --when stall:200ms --before 0.5 --after 0.2 -o stall.hstack "$PID"
    stall_until USR2 has_ended "$WATCH"
    wait "$WATCH"
    [[ $(<stall.hstack) == earlier && $(echo stall* .[a-z]*) == 'stall.1.hstack stall.hstack .[a-z]*' ]]
    run -0 hstack stall.1.hstack
    shows "^Captured at [0-9:.]+ by --when stall:200ms: thread $PID \"stalling\" stalled" "${lines[0]}"
    hstack -f json stall.1.hstack | jq -e '.run | .duration_ns - .triggered_at_ns == 2e8 and .triggered_at_ns <= 5.1e8'
}

@test "a name goes on to a new process, and a lasting deadlock is one capture" {
    cp "$(command -v sleep)" "worker-$$"
    spawn "./worker-$$" 100
    eventually grep -q worker "/proc/$PID/comm"
    watch --when deadlock --after 0 --captures 0 -o hang.json "worker-$$"
    kill "$PID"
    mkdir new && cp "$(program deadlock)" "new/worker-$$"
    start "new/worker-$$"
    eventually test -e hang.1.json
    kill -TERM "$WATCH"
    wait "$WATCH"
    [[ $(echo hang*) == hang.1.json ]]
    jq -e --argjson pid "$PID" '(.deadlocks | length == 1) and any(.processes[]; .pid == $pid)' hang.1.json
}

@test "SIGTERM ends a watch with the capture under way, and -d one that has caught nothing" {
    skip_if_sanitized
    start "$(program idle_pool)" 1
    run -1 hstack --when cpu:50 -d 0.2 -o none.hstack "$PID"
    shows 'nothing was captured'
    [[ ! -e none.hstack ]]

    spawn bash -c 'while :; do :; done'
    watch --when cpu:1 --after 5m -o busy.hstack "$PID"
    used() { (($(cut -d ' ' -f 1 "/proc/$PID/schedstat") > $1)); }
    eventually used $(($(cut -d ' ' -f 1 "/proc/$PID/schedstat") + 400000000))
    kill -TERM "$WATCH"
    wait "$WATCH"
    run -0 hstack busy.hstack
    shows '^Captured at .* by --when cpu:1: [0-9]+% CPU for'
}

@test "a capture that does not fit leaves nothing behind, and a gigabyte of captures is the limit" {
    skip_if_sanitized
    start "$(program deadlock)"
    echo earlier >hang.1.html
    AS_PROFILER=(prlimit --fsize=4096)
    watch --when deadlock --after 0 --captures 2 -o hang.html "$PID"
    eventually grep -q 'is lost; earlier ones are intact' watch.out
    kill -TERM "$WATCH"
    wait "$WATCH" || [[ $? == 1 ]]
    [[ $(echo hang* .[a-z]*) == 'hang.1.html .[a-z]*' && $(<hang.1.html) == earlier ]]

    truncate -s 1G hang.7.html
    run -1 hstack --when deadlock --captures 0 -o hang.html "$PID"
    shows 'hang.N.html take 1 GiB'
}

@test "a watcher that has grown is replaced, and its successor captures" {
    skip_if_sanitized
    start "$(program turnover)"
    local server=$PID
    mkfifo go
    spawn bash -c 'read -r <go && exec "$0"' "$(program deadlock)"
    watch --when deadlock --before 0.1 --after 0 --children -o hang.json "$server" "$PID"
    local first
    first=$(pgrep -P "$WATCH")
    eventually has_ended "$first"
    echo >go
    eventually has_ended "$WATCH"
    wait "$WATCH"
    jq -e --argjson pid "$server" '(.deadlocks | length == 1) and any(.processes[]; .pid == $pid)' hang.json
}
