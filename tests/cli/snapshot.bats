#!/usr/bin/env bats
# One snapshot of a live process, and the stacks text.
# shellcheck disable=SC2154 # bats sets $stderr

load helpers

start_split() {
    start "$(program split)"
    eventually has_idle_workers
}

has_idle_workers() {
    [[ $(grep -l ') S ' "/proc/$PID/task/"*/stat | wc -l) == 3 ]]
}

tids() {
    find "/proc/$PID/task" -mindepth 1 -maxdepth 1 -printf '%f\n' | grep -vx "$PID" | sort -n
}

@test "every thread has a heading, frames with lines, and an empty line; the main thread is last and ends at main" {
    start_split
    hstack "$PID" >stacks
    output=$(cat stacks)
    [[ $(grep -c '^Thread [1-4] (LWP [0-9]* "split"):$' stacks) == 4 && $(grep -c '^$' stacks) == 4 ]]
    shows '^#1  0x[0-9a-f]{16} in idle_worker \(unused=.*\) at split\.c:[0-9]+$'
    shows "^Thread 1 \(LWP $PID " "$(grep ^Thread stacks | tail -n 1)"
    shows ' in main \(\) at split\.c:[0-9]+$' "$(grep '^#' stacks | tail -n 1)"
    lacks '^[^T# ]|^ +#'
}

@test "a thread's id, or -t, selects threads" {
    start_split
    mapfile -t workers < <(tids)
    run -0 hstack "${workers[0]}"
    [[ $(grep -c ^Thread <<<"$output") == 1 ]]
    shows "LWP ${workers[0]} "
    run -0 hstack "$PID" -t "${workers[1]},$PID"
    [[ $(grep -c ^Thread <<<"$output") == 2 ]]
    shows "LWP ${workers[1]} "
    shows "LWP $PID "
    run -0 hstack -t "$PID"
    [[ $(grep -c ^Thread <<<"$output") == 1 ]]
}

@test "--group prints identical stacks once, with their threads" {
    start_split
    run -0 hstack --group "$PID"
    [[ $(grep -c idle_worker <<<"$output") == 1 ]]
    shows "^    \(3 threads: $(tids | head -n 1)"
    run -0 --separate-stderr hstack --group -n 5 -i 1ms "$PID"
    shows '^    \(15 snapshots of 3 threads: '
}

@test "ids may come as pidof and pgrep print them, and one bad id does not hide the others" {
    start "$(program idle_pool)" 1
    first=$PID
    start "$(program idle_pool)" 1
    for ids in "$first $PID" "$first,$PID" "$first"$'\r\n'"$PID"$'\n'; do
        run -0 hstack "$ids"
        [[ $(grep -c ^Thread <<<"$output") == 4 && $(grep -c ^Process <<<"$output") == 2 ]]
    done
    run -1 --separate-stderr hstack "$first" 4194304 -p "$PID"
    [[ $(grep -c ^Thread <<<"$output") == 4 ]]
    shows 'process 4194304: there is no such process' "$stderr"
}

@test "--no-args leaves the values out, and samples never have them" {
    start_split
    run -0 hstack --no-args "$PID"
    shows 'in idle_worker \(\) at'
    run -0 --separate-stderr hstack -n 2 "$PID"
    lacks '^#.*='
}

@test "an ordinary user reads their own process" {
    start "${ORDINARY_USER[@]}" "$(program split)"
    run -0 "${ORDINARY_USER[@]}" hstack "$PID"
    shows ' in main \(\) at split\.c'
    lacks incomplete
}

@test "under the name gstack or pstack it prints nothing but headings and frames, and no heading for one thread" {
    ln -s "$(command -v hstack)" gstack
    ln -s "$(command -v hstack)" pstack
    start_split
    run -0 ./gstack "$PID"
    [[ $(grep -c ^Thread <<<"$output") == 4 ]]
    lacks '^([^T#]|$)'
    start "$(program idle_pool)" 0
    run -0 ./pstack "$PID"
    shows '^#0 ' "${lines[0]}"
    shows ' in main ' "${lines[-1]}"
    run -1 ./gstack
    run -1 ./gstack 4194304
}

# on_terminal ARGUMENT...
on_terminal() {
    NO_COLOR=1 script -qec "hstack $*" /dev/null </dev/null | tr -d '\r'
}

@test "a terminal gets equal stacks once and then who runs, and folds to what a pipe gets" {
    start_split
    run -0 on_terminal "$PID"
    [[ $(grep -c idle_worker <<<"$output") == 1 ]]
    shows '^Thread 2 \(LWP [0-9]+ "split"\) and 2 more with this stack:$' "${lines[0]}"
    shows '^1 thread is running:$' "${lines[-2]}"
    shows "^ +$PID +split +[a-z_]+ +split.c:[0-9]+$" "${lines[-1]}"
    [[ $("$ROOT/scripts/hstack-fold" <<<"$output" | grep idle_worker) == "$(hstack "$PID" | "$ROOT/scripts/hstack-fold" | grep idle_worker)" ]]
}

@test "on a terminal, a deadlock is the last thing on the screen" {
    start "$(program deadlock)"
    eventually eval "hstack $PID | grep -q 'deadlock of 2'"
    output=$(on_terminal "$PID" | tail -n 10)
    shows '^No thread is running'
    shows '^Found a deadlock: 2 threads'
}
