#!/usr/bin/env bats
# Commands, children, cgroups and the whole machine.
# shellcheck disable=SC2154 # bats sets $stderr

load helpers

# in_namespace SCRIPT: runs it as the first process of a PID namespace, whose end ends all that it started.
in_namespace() {
    needs_root
    run -0 --separate-stderr unshare --pid --fork --mount-proc --kill-child bash -euc "$1"
}

@test "a command keeps its input, its output and its exit status, and the report goes to standard error" {
    run -7 --separate-stderr hstack -- sh -c 'cat; echo own >&2; exit 7' <<<"piped in"
    [[ $output == "piped in" && ${stderr%%$'\n'*} == own ]]
    shows '[0-9] snapshots? in' "$stderr"
    run -143 hstack -- sh -c 'kill -TERM $$'
}

@test "a command starts with the signals, limits and descriptors that it would have had" {
    probe='grep -E "^Sig(Blk|Ign)" /proc/self/status; ulimit -Sn; cat /proc/self/timerslack_ns; ls /proc/self/fd'
    wrapper=(prlimit --nofile=500: env --ignore-signal=HUP --ignore-signal=CHLD)
    run -0 --separate-stderr "${wrapper[@]}" hstack -o run.hstack -- bash -c "$probe"
    [[ $output == "$("${wrapper[@]}" bash -c "$probe" 3>&3)" ]]
}

@test "a command that cannot start gives the shell's status" {
    run -127 hstack -- no-such-command
    [[ $output == 'hstack: cannot run no-such-command: command not found' ]]
    touch plain
    run -126 hstack -- ./plain
    [[ $output == 'hstack: cannot run ./plain: Permission denied' ]]
}

@test "a command's children are sampled, for an ordinary user too" {
    run -124 "${ORDINARY_USER[@]}" hstack -i 2ms -o out.folded -- timeout 0.6 "$(program family)"
    output=$(cat out.folded)
    shows ';serve '
    shows ';short_job'
    lacks hstack
}

@test "-d ends the sampling, not the command" {
    run -3 hstack -d 10ms -- sh -c 'sleep 0.2; echo finished; exit 3'
    shows finished
}

@test "Ctrl-C at the terminal reaches the command once, and its status is hstack's" {
    printf '%s\n' 'trap "echo caught; exit 5" INT' 'touch started' 'while :; do sleep 0.01; done' >command.sh
    run -5 script -qec "exec env --default-signal=INT hstack -- bash command.sh" /dev/null < <(eventually test -e started && printf '\003' && eventually false 2>/dev/null)
    [[ $(grep -c caught <<<"$output") == 1 ]]
    shows '[0-9] snapshots? in'
}

@test "--children finds lasting and short-lived workers; without it the master is alone" {
    start "$(program family)"
    run -0 hstack -n 20 -f folded "$PID"
    lacks 'serve|short_job'
    run -0 hstack -n 250 -i 5ms --children -o run.hstack "$PID"
    run -0 hstack run.hstack --sort pid,symbol
    [[ $(grep -c ' serve$' <<<"$output") == 2 ]]
    (($(grep -c ' short_job$' <<<"$output") >= 4))
}

@test "-a works as perf's users type it, and loads one file once" {
    in_namespace "$(program split) >one & $(program split) >two &
        until grep -q ready one && grep -q ready two; do sleep 0.01; done
        hstack -F 99 -a -g -o all.pb.gz -- sleep 0.3
        hstack -F 99 -a -g --sort comm,dso,symbol -- sleep 0.3"
    shows 'split +split +heavy' "$stderr"
    lacks '% +hstack' "$stderr"
    [[ $(go tool pprof -raw all.pb.gz 2>/dev/null | sed -n '/^Mappings/,$p' | grep -c '/split ') == 1 ]]
}

@test "-a counts the processes that an ordinary user may not read in one line" {
    in_namespace "$(program idle_pool) 0 >one & ${ORDINARY_USER[*]} $(program idle_pool) 0 >two &
        until grep -q ready one && grep -q ready two; do sleep 0.01; done
        ${ORDINARY_USER[*]} hstack -a; true"
    [[ $(grep -c ^Thread <<<"$output") == 1 ]]
    [[ $stderr == 'hstack: 2 processes may not be read by this user. Run with sudo to see all.' ]]
}

@test "-G takes the processes of a cgroup and of those below it" {
    needs_root
    hierarchy=$(findmnt -n -t cgroup2 -o TARGET | head -n 1)
    name=hstack-test-$$
    mkdir -p "${hierarchy:?}/$name/below" 2>/dev/null || skip "no cgroup can be made here"
    run --separate-stderr unshare --pid --fork --mount-proc --kill-child bash -euc "
        $(program idle_pool) 2 >one & echo \$! >$hierarchy/$name/below/cgroup.procs
        $(program idle_pool) 5 >two &
        until grep -q ready one && grep -q ready two; do sleep 0.01; done
        hstack -G /$name -n 4 -f folded"
    eventually rmdir "$hierarchy/$name/below" "$hierarchy/$name"
    [[ $status == 0 && $(count_of .) == 12 ]]
    run -1 hstack -G "$name"
    shows 'no such cgroup'
}

@test "a process that takes the id of one that ended is not mistaken for it" {
    gcc -O2 -D_GNU_SOURCE "$ROOT/tests/programs/with_pid.c" -o with_pid
    in_namespace "./with_pid 500 $(program idle_pool) 0 >one & first=\$!
        until grep -q ready one; do sleep 0.01; done
        hstack -q -i 1ms 500 >out & sampler=\$!
        until grep -q main out; do sleep 0.01; done
        kill -STOP \$sampler; kill -KILL 500; wait \$first || true
        ./with_pid 500 $(program split) >two &
        until grep -q ready two; do sleep 0.01; done
        kill -CONT \$sampler; wait \$sampler; cat out"
    lacks split
}

@test "root sees the kernel's frames under a system call" {
    needs_root
    start "$(program long_transfer)"
    run -0 hstack -n 100 -i 2ms -f folded "$PID"
    shows 'main;transfer;.*read;.*;(urandom_read|get_random_bytes)'
}

@test "the heading has the host, the date, and RSS with its growth, from a recording too" {
    start /usr/bin/python3 -uc 'import signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1]); print("ready"); signal.sigwait([signal.SIGUSR1])
kept = b"x" * (64 << 20); open("grown", "w"); signal.pause()'
    hstack -o run.hstack "$PID" -- sh -c "kill -USR1 $PID; until [ -e grown ]; do sleep 0.01; done"
    hstack -f json run.hstack >run.json
    within "$(jq '.processes[0].rss_bytes / 1024' run.json)" "$(awk '/^VmRSS/ { print $2 }' "/proc/$PID/status")" 1024
    within "$(jq .run.started_at_ms/1000 run.json)" "$(date +%s)" 60
    run -0 env TZ=UTC hstack run.hstack
    shows "^on $(uname -n), $(date -ud "@$(jq .run.started_at_ms/1000 run.json)" '+%F %T') UTC, RSS [0-9]+ MB \(\+6[45] MB\)$"
    lacks --children
}

@test "an idle parent of busy children is said to be so, whether they live long or not" {
    # shellcheck disable=SC2016 # the inner shells expand these
    for work in 'while :; do :; done & wait' 'while :; do sh -c "i=0; while [ \$i -lt 20000 ]; do i=\$((i+1)); done"; done'; do
        start sh -c "echo ready; $work"
        run -0 hstack -d 0.4 -f report "$PID"
        shows '^It is idle, but its children use [0-9]+% CPU: add --children'
        run -0 hstack -n 2 -f json --children "$PID"
        [[ $(jq .run.children_cpu_ns <<<"$output") == null ]]
        kill -- "-$PID"
    done
}

@test "titles and command lines tell processes apart, and only titles are saved" {
    start bash -c "echo ready; exec -a 'pool: serving orders' $(program split)"
    local titled=$PID
    eventually grep -qa '^pool' "/proc/$PID/cmdline"
    start "$(program split)" hunter2
    run -0 hstack -n 3 --threads "$titled" "$PID"
    shows "$titled +pool: serving orders "
    shows "$PID +split hunter2 "

    hstack -n 3 -o run.hstack "$titled" "$PID"
    run -0 hstack --threads run.hstack
    shows "$titled +pool: serving orders "
    lacks hunter2
    for format in json html speedscope perf-script stacks; do
        run -0 hstack -n 3 -q -f "$format" "$titled" "$PID"
        lacks hunter2
    done
}
