#!/usr/bin/env bats
# --sample-on. The program `faults` has 300 page faults in `often` and 100 in `seldom`.

load helpers
load perf_helpers
load saved/helpers

FAULTS=(--sample-on page-faults -c 1)

setup() {
    enter_own_folder
    needs_perf_events kernel
}

# attach COMMAND...: runs hstack until its target ends, and opens the target's gate once it is sampling.
attach() {
    "$@" -o out.folded 2>messages 3>&- &
    local sampler=$!
    eventually grep -qs poll "/proc/$sampler/wchan"
    touch gate
    wait "$sampler"
}

@test "every page fault of a command is counted at its line" {
    run -0 hstack "${FAULTS[@]}" -- "$(program faults)"
    shows "often +faults.c:$(line_of faults OFTEN) +pages\[i \* page_size\] = 1;"
    hstack "${FAULTS[@]}" -o out.folded -- "$(program faults)"
    equals "$(weight '^main;one_round;often$' out.folded)" 300
    equals "$(weight '^main;one_round;seldom$' out.folded)" 100
    lacks "command_prepare|execvp" "$(<out.folded)"
}

@test "-c takes every Nth event, and weighs it as N" {
    hstack --sample-on page-faults -c 10 -o out.hstack -- taskset -c 0 "$(program faults)"
    equals "$(hstack -f folded out.hstack | weight 'often$')" 300
    equals "$(hstack -f json out.hstack | jq '.run | .weight / .count')" 10
}

@test "a command's children, threads and execs are followed, and its status is kept" {
    cp "$(program faults)" app
    run -7 hstack "${FAULTS[@]}" -o out.folded -- sh -c './app child; ./app thread; exit 7'
    equals "$(weight '^app;main;one_round;often$' out.folded)" 300
    equals "$(weight '^app;.*start_thread;one_round;often$' out.folded)" 300
}

@test "a running process is sampled with its new threads, until it ends" {
    start "$(program faults)" thread gate
    attach hstack "${FAULTS[@]}" "$PID"
    equals "$(weight 'start_thread;one_round;often$' out.folded)" 300
}

@test "children are sampled only with --children" {
    start "$(program faults)" child gate
    attach hstack "${FAULTS[@]}" "$PID"
    equals "$(weight often out.folded)" 0
    rm gate
    start "$(program faults)" child gate
    attach hstack "${FAULTS[@]}" --children "$PID"
    equals "$(weight 'main;one_round;often$' out.folded)" 300
}

@test "-t samples that thread alone" {
    start "$(program faults)" pair gate
    attach hstack "${FAULTS[@]}" -t "$(find "/proc/$PID/task" -mindepth 1 -maxdepth 1 ! -name "$PID" -printf %f)"
    equals "$(weight 'companion;aside$' out.folded)" 100
    equals "$(weight often out.folded)" 0
}

@test "a deleted program still has its names" {
    cp "$(program faults)" app
    start ./app flood gate
    rm app
    attach hstack --sample-on page-faults "$PID"
    shows "^main;one_round;often " "$(<out.folded)"
}

@test "-n ends after that many samples, and -d after that time" {
    start "$(program split)"
    equals "$(hstack --sample-on cpu-clock -n 25 -f json "$PID" | jq .run.count)" 25
    run -0 hstack --sample-on task-clock -c 1000000 -d 300ms -f folded "$PID"
    shows "^main;heavy [0-9]+000000$"
}

@test "an ordinary user samples with little locked memory, and is told what is left out" {
    needs_perf_events user user
    (ulimit -l 0 && "${ORDINARY_USER[@]}" hstack --sample-on page-faults -c 20 -o out.hstack -- taskset -c 0 "$(program faults)")
    equals "$(hstack -f folded out.hstack | weight 'main;one_round;often$')" 300
    (($(</proc/sys/kernel/perf_event_paranoid) < 2)) || shows "page-faults:u" "$(hstack out.hstack)"
}

@test "an event that cannot be sampled is an error, never an empty profile" {
    run -2 hstack --sample-on page-fualts -- touch ran
    shows "Did you mean page-faults"
    run -1 hstack --sample-on context-switches:u -- touch ran
    shows "only in the kernel"
    if (($(</proc/sys/kernel/perf_event_paranoid) >= 2)); then
        run -1 "${ORDINARY_USER[@]}" hstack --sample-on context-switches -- touch ran
        shows "cannot sample on context-switches: .*perf_event_paranoid"
    fi
    [[ ! -e ran ]]
}

@test "a hardware event is sampled where there is a PMU, and refused where there is none" {
    run hstack --sample-on instructions -o out.folded -- "$(program faults)" flood
    if perf stat -x , -e instructions true 2>&1 | grep -q '^<not supported>'; then
        equals "$status" 1
        shows "cannot sample on instructions: "
    else
        (($(weight one_round out.folded) > 40000))
    fi
}

@test "samples that are lost are counted, to the last one" {
    # shellcheck disable=SC2016 # the command stops its parent, which is hstack
    hstack "${FAULTS[@]}" -o out.json -- sh -c 'kill -STOP $PPID; "$0" flood; kill -CONT $PPID' "$(program faults)" 2>messages
    shows "^hstack: [0-9]+ samples were lost" "$(<messages)"
    within "$(jq '.run | .count + .lost_samples' out.json)" 40200 200
}

@test "a tracepoint is sampled, with the kernel's frames" {
    needs_root
    with_tracefs test -d /sys/kernel/tracing/events/syscalls 2>/dev/null || skip "cannot mount tracefs with syscalls"
    with_tracefs hstack --sample-on syscalls:sys_enter_madvise -o out.folded -- "$(program faults)" flood
    equals "$(weight '^main;one_round;fresh_pages;.*madvise' out.folded)" 100
    hstack --sample-on context-switches -o out.folded -- sleep 0.05
    shows "nanosleep;.*;schedule" "$(<out.folded)"
}

# whole_machine [PREFIX...]: -a, over one process that runs already and one that starts later.
whole_machine() {
    cp "$(program faults)" early
    cp early late
    # shellcheck disable=SC2016 # for the inner shell
    unshare --pid --fork --mount-proc --kill-child "$@" bash -c '
        ./early one gate >target.out &
        until grep -qs ready target.out; do sleep 0.01; done
        hstack --sample-on page-faults -c 10 -a -o out.folded -- sh -c "
            until grep -qs poll /proc/\$PPID/wchan; do sleep 0.01; done
            touch gate; while [ -e /proc/$!/exe ]; do sleep 0.01; done; ./late"'
    shows "^early;main;one_round;often " "$(<out.folded)"
    shows "^late;main;one_round;often " "$(<out.folded)"
    (($(weight '^late;.*often$' out.folded) <= 310))
    lacks "event_rings_" "$(<out.folded)"
}

@test "-a samples every process" {
    needs_namespaces
    whole_machine
}

@test "-a samples every process of an ordinary user" {
    needs_namespaces
    needs_perf_events user user
    whole_machine "${ORDINARY_USER[@]}"
}

@test "-G samples the processes of a cgroup, those that join it later too" {
    needs_root
    needs_namespaces
    group=$(findmnt -n -t cgroup2 -o TARGET | head -n 1)/hstack-events-$$
    mkdir "$group" 2>/dev/null || skip "no cgroup can be made here"
    cp "$(program split)" inside
    cp inside outside
    run unshare --pid --fork --mount-proc --kill-child bash -euc "
        sleep 60 & echo \$! >$group/cgroup.procs
        ./outside >one & ./inside >two & joiner=\$!
        until grep -qs ready one && grep -qs ready two; do sleep 0.01; done
        hstack --sample-on cpu-clock -n 20 -G $group -f json >out.json & sampler=\$!
        until grep -qs poll /proc/\$sampler/wchan; do sleep 0.01; done
        echo \$joiner >$group/cgroup.procs
        wait \$sampler"
    eventually rmdir "$group"
    equals "$(jq -c '[.run.count, (.processes | map(.name) | sort)]' out.json)" '[20,["inside","sleep"]]'
}
