# How long after -d, SIGINT or SIGTERM hstack has written its report and exited, on 100 busy threads.
# shellcheck shell=bash source=../helpers.bash
source "$BENCH/helpers.bash"

enter_public_folder workload
start "${AS_USER[@]}" workload crowd 100

# delay_of COMMAND...: the milliseconds that it takes beyond one second.
delay_of() {
    local result
    result=$(measure 3 "${AS[@]}" "$@") && calculate "$(figure wall_ms "$result") - 1000"
}

for rights in root user ptrace; do
    use_rights "$rights"
    row "End of a run on 100 busy threads, ${RIGHTS_NAME[$rights]}: -d (ms)" \
        "$(delay_of timeout -s KILL 10 hstack -d 1 -f report "$PID")" 300 "the goal" 1
    for signal in INT TERM; do
        row "  SIG$signal (ms)" \
            "$(delay_of timeout --foreground --preserve-status -k 10 -s "$signal" 1 hstack -i 10ms -f report "$PID")" 300 "the goal" 1
    done
done
