#!/usr/bin/env bats
# perf.data, as the real perf writes it, beside perf script. Page faults make the right answers exact.

load helpers
load perf_helpers
load saved/helpers

FAULTS=(-e page-faults:u -c 1)
DWARF=(--call-graph 'dwarf,512')

setup() {
    enter_own_folder
    needs_perf_events kernel
}

# record ARGUMENT...: perf record, with a build-id cache of the test's own. Threads for BPF would cost a second.
record() {
    export HOME=$PWD
    perf record -q --no-bpf-event -m 512 "$@"
}

folded() {
    hstack -f folded "$@" 2>/dev/null
}

# Each sample's functions, innermost first, with the number of such samples.
perf_stacks() {
    perf script --no-inline -F ip,sym | awk 'NF { line = line " " $2 } !NF && line { print line; line = "" }' |
        sed 's/ main .*/ main/' | sort | uniq -c
}

hstack_stacks() {
    hstack -f folded "$@" | awk '{ count = split($1, names, ";"); line = ""
        for (i = count; i > 0; i--) line = line " " names[i]
        for (i = 0; i < $2; i++) print line }' | sort | uniq -c
}

@test "DWARF call graphs give perf's totals and perf's frames" {
    record "${FAULTS[@]}" "${DWARF[@]}" "$(program faults)"
    equals "$(folded perf.data | weight '^main;one_round;often$')" 300
    equals "$(folded perf.data | weight .)" "$(perf script -G -F tid | wc -l)"
    equals "$(hstack_stacks perf.data | grep -E 'often|seldom')" "$(perf_stacks | grep -E 'often|seldom')"
}

@test "every view works on a perf.data" {
    record "${FAULTS[@]}" "${DWARF[@]}" "$(program faults)"
    run -0 hstack perf.data
    shows "often +faults.c:$(line_of faults OFTEN) +pages\[i \* page_size\] = 1;"
    shows "page_size\] = 1;" "$(hstack --annotate often perf.data)"
    for file in out.svg out.html out.hstack; do
        hstack -o "$file" perf.data
    done
    grep -q often out.svg
    [[ -s out.html ]]
    equals "$(folded out.hstack)" "$(folded perf.data)"
}

@test "a file that is long enough for a second thread gets the names and lines of a recording" {
    # shellcheck disable=SC2016 # for the inner shell
    record "${FAULTS[@]}" "${DWARF[@]}" -- bash -c 'for _ in 1 2 3 4 5 6; do "$0"; done' "$(program faults)"
    equals "$(folded perf.data | weight ';main;one_round;often$')" 1800
    hstack -o out.hstack perf.data
    equals "$(folded --lines perf.data)" "$(folded --lines out.hstack)"
}

@test "periods are weights, as in perf script" {
    start "$(program split)"
    record -e cpu-clock -F 2000 "${DWARF[@]}" -p "$PID" -- sleep 0.3
    equals "$(folded perf.data | weight .)" "$(perf script -G -F period | awk '{ sum += $1 } END { printf "%.0f", sum }')"
    equals "$(folded perf.data | weight '^main;heavy$')" \
        "$(perf script -G -F period,ip,sym | awk '$3 == "heavy" { sum += $1 } END { printf "%.0f", sum }')"
}

@test "a stack deeper than perf's copy is marked incomplete" {
    record "${FAULTS[@]}" --call-graph dwarf,8 "$(program faults)"
    equals "$(folded perf.data | weight '^\\[incomplete\\];(one_round;)?often$')" 300
    shows "no more of the stack was recorded" "$(hstack perf.data)"
}

@test "frame pointers give whole stacks where every function has one" {
    record "${FAULTS[@]}" -g "$(program faults -O1 -g -fno-omit-frame-pointer -fstack-protector-all)"
    equals "$(folded perf.data | weight '^main;one_round;often$')" 300
}

@test "frame pointers that pass over a caller leave a mark, not a false call" {
    [[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
    record "${FAULTS[@]}" -g "$(program faults -O2 -g -fno-omit-frame-pointer -momit-leaf-frame-pointer)"
    shows "300 +often main$" "$(perf_stacks)"
    equals "$(folded perf.data | weight '^main;\\[missing-callers\\];often$')" 300
}

@test "with no call graph there is one frame, which is not called a whole stack" {
    record "${FAULTS[@]}" "$(program faults)"
    equals "$(folded perf.data | weight '^\\[incomplete\\];often$')" 300
}

@test "samples follow forks and execs" {
    cp "$(program faults)" first
    cp "$(program faults -O0 -g)" second
    record "${FAULTS[@]}" "${DWARF[@]}" sh -c './first child & ./first thread; wait; exec ./second'
    folded perf.data >all
    equals "$(weight '^first;main;one_round;often$' all)" 300
    equals "$(weight '^first;.*start_thread;one_round;often$' all)" 300
    equals "$(weight '^second;main;one_round;often$' all)" 300
    pid=$(hstack -f json perf.data | jq '.processes[] | select(.name == "second") | .pid')
    equals "$(folded -t "$pid" perf.data | weight 'often$')" 300
}

@test "-e chooses among several events" {
    record -e page-faults/period=1/u -e minor-faults/period=100/u "${DWARF[@]}" taskset -c 0 "$(program faults)"
    run -0 hstack -f folded perf.data
    shows "often 300$"
    shows "-e chooses another event of the file: minor-faults"
    equals "$(folded -e faults perf.data | weight 'often$')" 300
    equals "$(folded -e minor-faults perf.data | weight .)" \
        "$(perf script -G -F period,event | awk '/minor/ { sum += $1 } END { print sum }')"
    run -1 hstack -e cycles perf.data
    shows 'no event "cycles".*page-faults.*, minor-faults'
}

@test "a group's member is weighed by what it counted between the leader's samples" {
    record -e '{page-faults:u,minor-faults:u}:S' -c 10 taskset -c 0 "$(program faults)"
    within "$(folded -e minor-faults perf.data | weight 'often$')" 300 10
    equals "$(folded -e minor-faults perf.data | weight .)" \
        "$(perf script -F period,event | awk '/minor/ { sum += $1 } END { print sum }')"
}

@test "pipes and -z give the same stacks" {
    record "${FAULTS[@]}" "${DWARF[@]}" -o - "$(program faults)" | tee piped.data | folded - >live
    equals "$(weight '^main;one_round;often$' live)" 300
    equals "$(folded piped.data)" "$(<live)"
    record "${FAULTS[@]}" --call-graph dwarf,2048 -z "$(program faults)"
    equals "$(folded perf.data | weight '^main;one_round;often$')" 300
    equals "$(folded <(cat perf.data))" "$(folded perf.data)"
}

@test "a rebuilt program is found in perf's cache, and gives no names without it" {
    cp "$(program faults)" app
    record "${FAULTS[@]}" "${DWARF[@]}" ./app
    mv app old
    cp "$(program faults -O0 -g)" app
    equals "$(folded perf.data | weight '^main;one_round;often$')" 300
    rm -r .debug
    run -0 hstack -f folded perf.data
    shows "app: the file has changed since"
    lacks "often|seldom|one_round"
    equals "$(folded --exe old perf.data | weight '^main;one_round;often$')" 300
}

@test "without build ids, a replaced program gives no names" {
    cp "$(program faults)" app
    record "${FAULTS[@]}" "${DWARF[@]}" --no-buildid ./app
    equals "$(folded perf.data | weight '^main;one_round;often$')" 300
    cp -p "$(program faults -O0 -g)" new
    mv new app
    run -0 hstack -f folded perf.data
    shows "app: no build id was saved"
    lacks "often|seldom|one_round"
}

@test "a program that is replaced while perf records does not lend its names to the one before" {
    cp "$(program faults)" app
    record "${FAULTS[@]}" "${DWARF[@]}" sh -c "./app; sleep 0.02; cp $(program faults -O0 -g) new; mv new app; ./app"
    run -0 hstack -f folded perf.data
    shows "replaced while perf recorded"
    equals "$(folded perf.data | weight 'often|seldom')" 400
}

@test "the whole machine's recording has kernel frames, and processes that were running before" {
    needs_root
    needs_namespaces
    HOME=$PWD unshare --pid --fork --mount-proc --kill-child bash -c "
        $(program syscall_mix) >target.out &
        until grep -qs ready target.out; do sleep 0.01; done
        perf record -q --no-bpf-event -a -e cpu-clock -F 4000 --call-graph dwarf,512 -- sleep 0.4"
    HOME=$PWD folded perf.data >all
    shows "^syscall_mix;main;compute " "$(<all)"
    shows "^syscall_mix;main;call_kernel;.*getppid;.*(do_syscall_64|el0_svc)" "$(<all)"
    equals "$(hstack -f json perf.data 2>/dev/null | jq .run.count)" "$(perf script -G -F tid | wc -l)"
}

@test "lost samples are counted" {
    # shellcheck disable=SC2016 # the command stops its parent, which is perf
    record "${FAULTS[@]}" "${DWARF[@]}" -m 16 sh -c 'kill -STOP $PPID; "$0"; kill -CONT $PPID; sleep 0.1; "$0"' "$(program faults)"
    lost=$(hstack -f json perf.data 2>/dev/null | jq .run.lost_samples)
    ((lost > 300))
    shows "$lost samples" "$(hstack perf.data 2>&1)"
}

@test "what a killed perf wrote is shown" {
    spawn perf record -q --no-bpf-event -e cpu-clock -F 4000 --call-graph dwarf "$(program split)"
    has_grown() { [[ $(find . -name perf.data -size +500k) ]]; }
    eventually has_grown
    kill -KILL -- "-$PID"
    run -1 hstack -f folded perf.data
    shows "^main;heavy "
    shows "perf was killed"
}

@test "a cut file shows the samples before the cut" {
    record "${FAULTS[@]}" "${DWARF[@]}" "$(program faults)"
    truncate -s 150000 perf.data
    run -1 hstack -f folded perf.data
    shows "^main;one_round;often [0-9]+$"
    shows "cut short at byte 150000"
}

@test "root's recording of another user's program shows no source that the user could not read" {
    needs_root
    build_with_secret_source faults
    record "${FAULTS[@]}" --no-buildid-cache ./faults
    shows "page_size\] = 1" "$(hstack perf.data)"
    lacks "page_size\] = 1" "$(hstack <(cat perf.data))"
    give_away faults
    run -0 hstack perf.data
    shows "often"
    lacks "page_size\] = 1"
}

@test "no damage to a perf.data crashes hstack" {
    record -e page-faults:u -c 20 --call-graph dwarf,256 "$(program faults -O2 -g -static)" child
    "$ROOT/tests/cli/saved/damage.py" perf.data 30
    record -e page-faults:u -e minor-faults:u -c 20 -g -z -o - "$(program faults -O2 -g -static)" thread >piped.data
    "$ROOT/tests/cli/saved/damage.py" piped.data 30
}
